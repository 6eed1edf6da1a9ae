//! AMD GPU instructions as data.
//!
//! The rows of `table/` give each instruction's opcodes and operands, and `layout` gives each encoding's bit fields. The
//! decoder, encoder, printer and assembler are loops over those two, and meet in the fixed-size [`Inst`].
//!
//! ```
//! use lanec_amd_isa::{Cpu, Op};
//!
//! let isa = Cpu::named("gfx90a").unwrap().isa();
//! let code = isa.assemble("v_add_u32 v1, 4, v0").unwrap().code;
//! assert_eq!(code, [0x84, 0x00, 0x02, 0x68]);
//! let decoded = isa.decode(&code).unwrap();
//! assert_eq!(decoded.inst.op, Op::VAddNcU32);
//! assert_eq!(isa.display(&decoded.inst), "v_add_u32_e32 v1, 4, v0");
//! ```

mod cpu;
mod decode;
mod encode;
mod inst;
mod layout;
pub mod object;
mod op;
mod operand;
mod sample;
mod text;
mod waits;

pub use cpu::{Cpu, Generation, Isa};
pub use decode::{DecodeError, Decoded};
pub use encode::EncodeError;
pub use inst::{Form, Inst, Modifier, Slot};
pub use op::{Format, Info, Op, Type};
pub use operand::Operand;
pub use text::{AssembleError, Assembly};
pub use waits::{Dependency, Waits};
