//! Finds the OpenCL library and the device, and compiles, allocates and times on it.

use crate::{Error, Result};
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ACCELERATOR, CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, Device};
use opencl3::event::Event;
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE};
use opencl3::program::Program;
use opencl3::types::cl_device_type;
use serde::{Deserialize, Serialize};
use std::ffi::{OsStr, OsString};
use std::sync::LazyLock;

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

/// The list of drivers as it was before any library was loaded, with its variable's name. Khronos's loader cuts the
/// variable off after the first driver, so every program that we start must be given this.
pub fn driver_list() -> Option<(&'static str, &'static OsStr)> {
    const VARIABLE: &str = "OCL_ICD_FILENAMES";
    static AT_FIRST: LazyLock<Option<OsString>> = LazyLock::new(|| std::env::var_os(VARIABLE));
    Some((VARIABLE, AT_FIRST.as_deref()?))
}

/// The OpenCL crate keeps to itself why a library did not load, and goes on to the standard one.
fn load_library() -> Result<()> {
    driver_list();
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

/// Which device is wanted.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    /// A part of its name, or of its platform's; the default is the value of [`DEVICE_VARIABLE`].
    pub name: Option<String>,
    pub purpose: Purpose,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Purpose {
    #[default]
    Any,
    Compiling,
    /// An accelerator, unless one is named.
    Board,
}

impl Choice {
    /// The first that suits and is not a CPU, or else a CPU.
    pub(crate) fn device(&self) -> Result<Device> {
        // Some runtimes fail when several threads ask for their devices at once.
        static SEARCH: std::sync::Mutex<()> = std::sync::Mutex::new(());
        let _alone = SEARCH.lock();
        load_library()?;
        let usual = || std::env::var(DEVICE_VARIABLE).ok().filter(|_| self.purpose != Purpose::Board);
        let (wanted, mut all) = (self.name.clone().or_else(usual).unwrap_or_default().to_lowercase(), Vec::new());
        for platform in opencl3::platform::get_platforms().unwrap_or_default() {
            for device in platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default().into_iter().map(Device::new) {
                let kind = if is(&device, CL_DEVICE_TYPE_CPU) {
                    "CPU"
                } else if is(&device, CL_DEVICE_TYPE_GPU) {
                    "GPU"
                } else {
                    "accelerator"
                };
                all.push((format!("{} ({kind}, {})", device.name()?, platform.name()?), device));
            }
        }
        let suits = |(name, device): &&(String, Device)| {
            name.to_lowercase().contains(&wanted)
                && match self.purpose {
                    Purpose::Any => true,
                    Purpose::Compiling => can_compile(device),
                    Purpose::Board => {
                        !wanted.is_empty() || is(device, CL_DEVICE_TYPE_ACCELERATOR) && !can_compile(device)
                    }
                }
        };
        all.iter().filter(suits).map(|it| it.1).min_by_key(|device| is(device, CL_DEVICE_TYPE_CPU)).ok_or_else(|| {
            let what = ["OpenCL device", "OpenCL device with a compiler", "board"][self.purpose as usize];
            let source = if self.name.is_some() { String::new() } else { format!(" ({DEVICE_VARIABLE})") };
            let named = if wanted.is_empty() { String::new() } else { format!(" with `{wanted}`{source} in its name") };
            let others = Vec::from_iter(all.iter().map(|it| it.0.as_str())).join("; ");
            let advice = if all.is_empty() { ADVICE.into() } else { format!("This machine has: {others}") };
            Error::Failed(format!("no {what}{named} was found. {advice}"))
        })
    }

    pub fn describe(&self) -> Result<DeviceFacts> {
        let device = self.device()?;
        let platform = opencl3::platform::Platform::new(device.platform()?).name()?;
        Ok(DeviceFacts {
            name: device.name()?.trim().into(),
            driver: format!("{platform} {}", device.driver_version()?.trim()),
            is_cpu: is(&device, CL_DEVICE_TYPE_CPU),
            memory_bytes: device.global_mem_size()?,
        })
    }
}

#[derive(Debug, Clone)]
pub struct DeviceFacts {
    pub name: String,
    pub driver: String,
    pub is_cpu: bool,
    pub memory_bytes: u64,
}

pub(crate) fn is(device: &Device, kind: cl_device_type) -> bool {
    device.dev_type().is_ok_and(|own| own & kind != 0)
}

/// Intel's runtime for FPGAs says that it has a compiler, and has none.
pub(crate) fn can_compile(device: &Device) -> bool {
    let is_intels = device.vendor().is_ok_and(|it| it.contains("Altera"))
        || device.profile().is_ok_and(|it| it.contains("EMBEDDED")) && is(device, CL_DEVICE_TYPE_ACCELERATOR);
    device.compiler_available().unwrap_or(false) && !is_intels
}

/// The device that benchmarks use.
pub fn device() -> Result<Device> {
    Choice::default().device()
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
pub(crate) fn device_seconds(launch: &Event) -> Result<f64> {
    Ok(launch.profiling_command_end()?.saturating_sub(launch.profiling_command_start()?) as f64 * 1e-9)
}
