//! The Verilog core against its software model, in Icarus Verilog.

use rand::{Rng, SeedableRng};
use socsweep_model::workloads::rprop::tanh_core;
use std::process::Command;

#[test]
fn the_core_equals_its_model_bit_for_bit_under_random_stalls() {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let special = [0.0, 1e-45, f32::MIN_POSITIVE, 4f32.next_down(), 4.0, f32::MAX, f32::INFINITY, f32::NAN];
    let mut inputs: Vec<f32> = special.into_iter().flat_map(|x| [x, -x]).collect();
    inputs.extend((0..1 << 16).map(|step| step as f32 / 16_384.0));
    inputs.extend(
        (0..60_000)
            .map(|at| if at % 2 == 0 { f32::from_bits(random.random()) } else { random.random_range(-5.0..5.0) }),
    );

    let (folder, rtl) = (tempfile::tempdir().unwrap(), concat!(env!("CARGO_MANIFEST_DIR"), "/rtl"));
    std::fs::write(
        folder.path().join("in"),
        inputs.iter().map(|x| format!("{:08x}\n", x.to_bits())).collect::<String>(),
    )
    .unwrap();
    for command in [
        vec!["iverilog", "-o", "sim", &format!("{rtl}/tanh_core_tb.v"), &format!("{rtl}/tanh_core.v")],
        vec!["vvp", "sim", "+inputs=in", "+outputs=out"],
    ] {
        assert!(
            Command::new(command[0])
                .args(&command[1..])
                .current_dir(&folder)
                .status()
                .expect("Icarus Verilog is installed")
                .success()
        );
    }
    let outputs = std::fs::read_to_string(folder.path().join("out")).unwrap();
    assert_eq!(outputs.lines().count(), inputs.len());
    for (x, line) in inputs.iter().zip(outputs.lines()) {
        assert_eq!(line, format!("{:08x}", tanh_core::tanh(*x).to_bits()), "at {x}");
    }
    assert!(tanh_core::largest_error() < 6.8e-4);
}
