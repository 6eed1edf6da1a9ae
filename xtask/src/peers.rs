//! The tools of others that lanec is checked against.

use std::process::Command;

use anyhow::{Context, Result, ensure};

pub struct Peer {
    pub program: &'static str,
    /// Where it comes from.
    pub package: &'static str,
}

pub const LLC: Peer = Peer { program: "llc", package: "LLVM 22" };
pub const OPT: Peer = Peer { program: "opt", package: "LLVM 22" };
pub const LLVM_AS: Peer = Peer { program: "llvm-as", package: "LLVM 22" };
pub const LLVM_DIS: Peer = Peer { program: "llvm-dis", package: "LLVM 22" };
pub const LLVM_MC: Peer = Peer { program: "llvm-mc", package: "LLVM 22" };
pub const LLVM_READELF: Peer = Peer { program: "llvm-readelf", package: "LLVM 22" };
pub const LLD: Peer = Peer { program: "ld.lld", package: "LLVM 22's lld" };
pub const PTXAS: Peer = Peer { program: "ptxas", package: "the CUDA toolkit, or PyPI's `nvidia-cuda-nvcc`" };

impl Peer {
    pub fn require(&self) -> Result<()> {
        let Self { program, package } = self;
        self.run(|command| command.arg("--version")).map(drop).with_context(|| {
            format!("`{program}` is needed: install {package}. On Debian, `eval \"$(.ci/install-peers)\"` installs all")
        })
    }

    /// Runs the tool, and yields what it prints. If it fails, the error is its complaint.
    pub fn run(&self, arguments: impl FnOnce(&mut Command) -> &mut Command) -> Result<Vec<u8>> {
        let output = arguments(&mut Command::new(self.program)).output()?;
        ensure!(output.status.success(), "{}: {}", self.program, String::from_utf8_lossy(&output.stderr).trim_end());
        Ok(output.stdout)
    }
}
