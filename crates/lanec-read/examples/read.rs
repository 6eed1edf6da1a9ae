//! Reads the files that are named, and reports their errors and the reader's speed.

use std::time::{Duration, Instant};

use lanec_ir::DataLayout;

fn main() -> std::io::Result<()> {
    let (mut time, mut instructions) = (Duration::ZERO, 0);
    for path in std::env::args().skip(1) {
        let input = std::fs::read(&path)?;
        let is_nvidia = lanec_read::triple(&input).is_some_and(|triple| triple.starts_with("nvptx"));
        let layout = if is_nvidia { DataLayout::Nvptx64 { short_pointers: false } } else { DataLayout::Amdgcn };
        let start = Instant::now();
        let outcome = lanec_read::read(&input, layout);
        time += start.elapsed();
        instructions += input.split(|&byte| byte == b'\n').filter(|line| line.starts_with(b"  ")).count();
        if let Err(error) = outcome {
            let line = input[..error.offset().unwrap_or(0) as usize].split(|&byte| byte == b'\n').count();
            println!("{path}:{line}: {error}");
        }
    }
    println!("{instructions} instructions, {} ns each", time.as_nanos() / instructions.max(1) as u128);
    Ok(())
}
