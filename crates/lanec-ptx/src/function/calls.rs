//! Calls and returns, intrinsics and inline assembly.

use lanec_ir::*;
use lanec_passes::abi::{self, Chunk, Passing};

use super::memory::Vector;
use super::{Operands, Printer};
use crate::inline_asm::Template;
use crate::intrinsics::Lowering;
use crate::operand::Operand;
use crate::signature::{Numbered, RESULT, declare_param, passed};
use crate::text::{List, Text, put};

const ARGUMENT: &str = "$argument";
const RETURNED: &str = "$returned";

/// Whether a call may name its callee, which PTX allows only if it passes just what the callee declares.
fn agrees(types: &Types, call: &Signature, callee: &Signature) -> bool {
    let shape = |passing| match passing {
        Passing::Scalar(ty) => Passing::Scalar(Type::int(types.bits(ty))),
        bytes => bytes,
    };
    let params = |signature| passed(types, signature).map(|(_, _, passing)| shape(passing));
    let result = |signature: &Signature| abi::passing(types, &signature.result).map(shape);
    params(call).eq(params(callee)) && result(call) == result(callee)
}

impl Printer<'_, '_> {
    /// Moves registers to or from a parameter, and gives back those that belong to later ones.
    fn move_param<'r>(
        &mut self,
        is_load: bool,
        name: impl Text,
        param: &Param,
        mut registers: &'r [Operand],
    ) -> &'r [Operand] {
        let chunks = abi::param_chunks(self.cx.types(), param);
        let align = if let Some(Passing::Bytes { align, .. }) = abi::passing(self.cx.types(), param) {
            align
        } else {
            Align::ONE
        };
        let mut chunks = &chunks[..];
        while let Some(&Chunk { offset, bytes, .. }) = chunks.first() {
            let (length, own);
            length = abi::vector_length(chunks, align, 16);
            (own, registers) = registers.split_at(length);
            chunks = &chunks[length..];
            let vector = Vector(own);
            put!(
                &mut self.out,
                if is_load { "\tld.param" } else { "\tst.param" },
                vector.modifier(),
                ".b",
                8 * bytes,
                " "
            );
            if is_load {
                put!(&mut self.out, vector, ", [", name, "+", offset, "];\n");
            } else {
                put!(&mut self.out, "[", name, "+", offset, "], ", vector, ";\n");
            }
        }
        registers
    }

    pub fn return_values(&mut self, values: &[Value]) {
        let registers: Operands = values.iter().map(|&value| self.stored(value, true)).collect();
        self.move_param(false, RESULT, &self.cx.function.signature.result, &registers);
        put!(&mut self.out, "\tret;\n");
    }

    pub fn call(&mut self, value: Value) -> Result<()> {
        let (module, types, args) = (self.cx.module, self.cx.types(), self.body.args(value));
        let signature = &module.signatures[SignatureId::from_u32(self.body[value].imm)];
        let callee = self.body.as_global(args[0]).and_then(|id| module.function(id));
        ensure!(!callee.is_some_and(Function::is_kernel), "a kernel cannot be called; it can only be launched");
        let is_direct = callee.is_some_and(|callee| agrees(types, signature, &callee.signature));
        let pointer = (!is_direct).then(|| self.register(args[0]));
        let registers: Operands = args[1..].iter().map(|&arg| self.stored(arg, true)).collect();

        put!(&mut self.out, "\t{\n");
        let (mut registers, mut names) = (&registers[..], Vec::new());
        for (position, param, passing) in passed(types, signature) {
            names.push(Numbered(ARGUMENT, position));
            self.declare(passing, Numbered(ARGUMENT, position));
            registers = self.move_param(false, Numbered(ARGUMENT, position), &param, registers);
        }
        let result = abi::passing(types, &signature.result);
        if let Some(passing) = result {
            self.declare(passing, RETURNED);
        }
        let prototype = Numbered("$prototype", value.index());
        if !is_direct {
            self.prototype(prototype, signature);
        }
        put!(&mut self.out, if is_direct { "\tcall.uni " } else { "\tcall " });
        if result.is_some() {
            put!(&mut self.out, "(", RETURNED, "), ");
        }
        match pointer {
            Some(pointer) => put!(&mut self.out, pointer, ", (", List(&names), "), ", prototype, ";\n"),
            None => {
                self.symbol(args[0]);
                put!(&mut self.out, ", (", List(&names), ");\n");
            }
        }
        let results = self.results(value);
        self.move_param(true, RETURNED, &signature.result, &results);
        put!(&mut self.out, "\t}\n");
        Ok(())
    }

    fn declare(&mut self, passing: Passing, name: impl Text) {
        put!(&mut self.out, "\t");
        declare_param(&mut self.out, self.cx.types(), passing, name);
        put!(&mut self.out, ";\n");
    }

    fn prototype(&mut self, name: Numbered, signature: &Signature) {
        let (types, out) = (self.cx.types(), &mut self.out);
        put!(out, name, ": .callprototype (");
        if let Some(passing) = abi::passing(types, &signature.result) {
            declare_param(out, types, passing, "_");
        }
        put!(out, ") _ (");
        for (count, (_, _, passing)) in passed(types, signature).enumerate() {
            put!(out, if count == 0 { "" } else { ", " });
            declare_param(out, types, passing, "_");
        }
        put!(out, ");\n");
    }

    /// Operands as intrinsics and assembly take them, which need to see constant truth values too.
    fn foreign_operands(&mut self, value: Value) -> Operands {
        let body = self.body;
        let operand = |&arg: &Value| if body.ty(arg) == Type::I1 { self.source(arg) } else { self.operand(arg) };
        body.args(value).iter().map(operand).collect()
    }

    pub fn intrinsic(&mut self, value: Value) -> Result<()> {
        let id = IntrinsicId::from_u32(self.body[value].imm);
        let (args, results) = (self.foreign_operands(value), self.results(value));
        let lowering = match &mut self.shared.lowerings[id.index()] {
            Some(lowering) => lowering,
            empty => empty.insert(Lowering::lookup(&self.cx.module.intrinsics[id].name)?),
        };
        lowering.write(&mut self.out, &mut self.shared.features, &results, &args)
    }

    pub fn inline_asm(&mut self, value: Value) -> Result<()> {
        let id = AsmId::from_u32(self.body[value].imm);
        let asm = &self.cx.module.asms[id];
        let template = match self.shared.templates[id.index()].take() {
            Some(template) => template,
            None => Template::parse(asm, &mut self.shared.features)?,
        };
        let (args, results) = (self.foreign_operands(value), self.results(value));
        self.shared.asm_count += 1;
        template.write(
            asm,
            &mut crate::inline_asm::Site { out: &mut self.out, counts: &mut self.counts, id: self.shared.asm_count },
            &results,
            &args,
        )?;
        self.shared.templates[id.index()] = Some(template);
        Ok(())
    }
}
