//! Finds the OpenCL library and the device, and compiles, allocates and times on it.

use crate::{Error, Result};
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, Device};
use opencl3::event::Event;
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE};
use opencl3::program::Program;

/// Picks the device whose name contains this variable's value.
pub const DEVICE_VARIABLE: &str = "SOCSWEEP_OPENCL_DEVICE";
/// The libraries to try, separated by `;`. The name is the OpenCL crate's.
const LIBRARY_VARIABLE: &str = "OPENCL_DYLIB_PATH";
const STANDARD_LIBRARY: &str = "libOpenCL.so.1";
/// Intel's runtime for its SoCs has no ICD loader, and host programs link this directly.
const INTEL_LIBRARY: &str = "libalteracl.so";
const ADVICE: &str =
    "Install your board's or GPU's runtime, or one for the CPU: `apt install pocl-opencl-icd` on Debian and Ubuntu";

/// Lets Intel's library stand in where the standard one is missing, unless the user has named one.
///
/// # Safety
/// It sets an environment variable, so no other thread may be running.
pub unsafe fn also_look_for_intel_runtime() {
    if std::env::var_os(LIBRARY_VARIABLE).is_none() {
        // SAFETY: as above.
        unsafe { std::env::set_var(LIBRARY_VARIABLE, format!("{STANDARD_LIBRARY};{INTEL_LIBRARY}")) };
    }
}

/// The OpenCL crate keeps to itself why a library did not load, and goes on to the standard one.
fn load_library() -> Result<()> {
    let (names, mut causes) = (std::env::var(LIBRARY_VARIABLE).unwrap_or(STANDARD_LIBRARY.into()), Vec::new());
    for name in names.split(';') {
        match dlopen2::raw::Library::open(name) {
            // Unloading a runtime is seldom safe.
            Ok(library) => {
                std::mem::forget(library);
                return Ok(());
            }
            Err(error) => causes.push(error.to_string().replace("Could not open library: ", "")),
        }
    }
    Err(Error::Failed(format!(
        "no OpenCL library could be loaded: {}. {ADVICE}. On an Intel SoC, source its init_opencl.sh first. \
         {LIBRARY_VARIABLE} names any other library",
        causes.join("; ")
    )))
}

/// The device that benchmarks use: the one named by [`DEVICE_VARIABLE`], or else the first that is not a CPU.
pub fn device() -> Result<Device> {
    // Some runtimes fail when several threads ask for their devices at once.
    static SEARCH: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _alone = SEARCH.lock();
    load_library()?;
    let platforms = opencl3::platform::get_platforms().unwrap_or_default();
    let ids = platforms.iter().flat_map(|platform| platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default());
    let wanted = std::env::var(DEVICE_VARIABLE).unwrap_or_default().to_lowercase();
    let named =
        ids.map(Device::new).filter(|device| device.name().is_ok_and(|name| name.to_lowercase().contains(&wanted)));
    named.min_by_key(|device| device.dev_type().is_ok_and(|kind| kind & CL_DEVICE_TYPE_CPU != 0)).ok_or_else(|| {
        let named =
            if wanted.is_empty() { String::new() } else { format!(" with `{wanted}` ({DEVICE_VARIABLE}) in its name") };
        Error::Failed(format!("no OpenCL device{named} was found. {ADVICE}"))
    })
}

pub fn device_name() -> Result<String> {
    Ok(device()?.name()?)
}

pub fn compile(context: &Context, source: &str, options: &str, device_name: &str) -> Result<Program> {
    Program::create_and_build_from_source(context, source, options)
        .map_err(|log| Error::DoesNotFit(format!("the kernel does not build on {device_name}: {}", log.trim())))
}

/// Makes buffers of floats, up to the size that the device and the kernels allow.
pub struct Allocator {
    device_name: String,
    most_floats: usize,
}

impl Allocator {
    pub fn new(device: &Device) -> Result<Self> {
        // The kernels index with `int`.
        let most_floats = (device.max_mem_alloc_size()? / 4).min(i32::MAX as u64) as usize;
        Ok(Self { device_name: device.name()?, most_floats })
    }

    pub fn buffer(&self, context: &Context, floats: usize) -> Result<Buffer<f32>> {
        let Self { device_name, most_floats } = self;
        if floats > *most_floats {
            return Err(Error::DoesNotFit(format!(
                "needs a buffer of {floats} floats, {device_name} allows {most_floats}"
            )));
        }
        // SAFETY: no host pointer is given.
        Ok(unsafe { Buffer::create(context, CL_MEM_READ_WRITE, floats, std::ptr::null_mut()) }?)
    }
}

/// How long a finished launch ran, by the runtime's own profiling.
pub fn device_seconds(launch: &Event) -> Result<f64> {
    Ok(launch.profiling_command_end()?.saturating_sub(launch.profiling_command_start()?) as f64 * 1e-9)
}
