//! Checks the interpreter's arithmetic against LLVM's constant folder, which shares no code with it.

use std::fmt::Write;

use anyhow::{Result, ensure};
use lanec_sim::random::scramble;
use lanec_sim::{Ir, check};

use crate::peers::OPT;

const WIDTHS: [u32; 9] = [1, 4, 8, 24, 32, 63, 64, 128, 200];
const FLOATS: [(&str, u32); 5] = [("half", 16), ("bfloat", 16), ("float", 32), ("double", 64), ("fp128", 128)];
const DRAWS: u64 = 40;

/// `I` is an integer type and `F` a float type. `a` and `x` are values of them, `d` a safe divisor and `s` a safe shift.
const INTEGER_OPERATIONS: &[(&str, &str)] = &[
    ("I", "{add|sub|mul|and|or|xor} I a , a"),
    ("I", "{udiv|sdiv|urem|srem} I a , d"),
    ("I", "{shl|lshr|ashr} I a , s"),
    ("i1", "icmp {eq|ult|uge|slt|sle} I a , a"),
    ("I", "call I @llvm.{smin|umax|uadd.sat|sadd.sat|usub.sat|ssub.sat} ( I a , I a )"),
    ("I", "call I @llvm.{ctlz|cttz|abs} ( I a , i1 false )"),
    ("I", "call I @llvm.{ctpop|bitreverse} ( I a )"),
    ("I", "call I @llvm.{fshl|fshr} ( I a , I a , I a )"),
    ("< I , i1 >", "call < I , i1 > @llvm.{uadd|sadd|usub|ssub|umul|smul}.with.overflow ( I a , I a )"),
];
const FLOAT_OPERATIONS: &[(&str, &str)] = &[
    ("F", "{fadd|fsub|fmul|fdiv|frem} F x , x"),
    ("i1", "fcmp {oeq|olt|uge|one|uno} F x , x"),
    ("F", "call F @llvm.{floor|ceil|trunc|round|roundeven|fabs} ( F x )"),
    ("F", "call F @llvm.{minnum|maximum|copysign} ( F x , F x )"),
    ("F", "call F @llvm.{fma} ( F x , F x , F x )"),
];
const CONVERSIONS: &[(&str, &str)] =
    &[("F", "{sitofp|uitofp} I a to F"), ("I", "call I @llvm.{fptosi|fptoui}.sat ( F x )")];

struct Generator {
    text: String,
    state: u64,
}

impl Generator {
    fn next(&mut self) -> u64 {
        self.state = scramble(self.state);
        self.state
    }

    /// Hex digits in runs, since runs of zeros and ones are where arithmetic goes wrong.
    fn digits(&mut self, bits: u32) -> String {
        let (mut digit, keeps) = (0, self.next() % 16);
        let next = |_| {
            if self.next() % 16 >= keeps {
                digit = [0, 15, 8, 7, 4, 3, self.next() % 16, self.next() % 16][self.next() as usize % 8];
            }
            format!("{digit:X}")
        };
        (0..bits.div_ceil(4)).map(next).collect()
    }

    fn operand(&mut self, word: &str, width: u32, (float, float_bits): (&str, u32)) -> String {
        match word {
            "I" => format!("i{width}"),
            "F" => float.into(),
            "<" => "{".into(),
            ">" => "}".into(),
            "a" => format!("trunc (i256 u0x{} to i{width})", self.digits(width)),
            "d" => format!("u0x{:X}", 1 + (self.next() >> (64 - width.min(64) + 1).min(63)) * u64::from(width > 2) / 2),
            "s" => (self.next() % u64::from(width)).to_string(),
            "x" => format!("bitcast (i{float_bits} u0x{} to {float})", self.digits(float_bits)),
            other => other.into(),
        }
    }

    /// A kernel for each operation, which stores its result for many operands.
    fn add(&mut self, operations: &[(&str, &str)], width: u32, float: (&str, u32)) -> std::fmt::Result {
        for (result, pattern) in operations {
            let (before, rest) = pattern.split_once('{').unwrap_or_default();
            let (names, after) = rest.split_once('}').unwrap_or_default();
            // One bit has no signed divisor that is always safe.
            for name in names.split('|').filter(|name| width > 1 || !matches!(*name, "sdiv" | "srem")) {
                let number = self.text.len();
                writeln!(self.text, "define ptx_kernel void @{name}.i{width}.{}.{number}(ptr %out) #0 {{", float.0)?;
                for draw in 0..DRAWS {
                    let line = format!(
                        "%v{draw} = {before}{name}{after} \n %p{draw} = getelementptr i512, ptr %out, i64 {draw} \n \
                         store {result} %v{draw} , ptr %p{draw}"
                    );
                    let words: Vec<String> = line.split(' ').map(|word| self.operand(word, width, float)).collect();
                    writeln!(self.text, "{}", words.join(" "))?;
                }
                writeln!(self.text, "ret void\n}}")?;
            }
        }
        Ok(())
    }
}

pub fn run() -> Result<()> {
    let mut generator = Generator { text: "attributes #0 = { \"nvvm.reqntid\"=\"1\" }\n".into(), state: 0 };
    for width in WIDTHS {
        generator.add(INTEGER_OPERATIONS, width, FLOATS[0])?;
    }
    for float in FLOATS {
        generator.add(FLOAT_OPERATIONS, 32, float)?;
        WIDTHS.into_iter().try_for_each(|width| generator.add(CONVERSIONS, width, float))?;
    }
    let input = tempfile::NamedTempFile::new()?;
    std::fs::write(&input, &generator.text)?;
    let folded = OPT.run(|opt| opt.args(["-passes=instsimplify", "-S"]).arg(input.path()))?;
    let [total, left] = [generator.text.as_bytes(), &folded].map(|text| {
        let is_operation = |line: &&str| line.trim_start().starts_with("%v");
        String::from_utf8_lossy(text).lines().filter(is_operation).count()
    });
    ensure!(left * 10 < total, "opt left {left} of {total} operations unfolded");
    let (original, folded) = (Ir::new("constants", generator.text.into(), &[])?, Ir::new("folded", folded, &[])?);
    let report = check::check(&original.interpreter()?, &folded.interpreter()?, 0, |_| true);
    ensure!(
        report.differing() + report.skipped() == 0,
        "the interpreter and LLVM's constant folder disagree:\n{report}"
    );
    println!("the interpreter agrees with LLVM's constant folder: {} operations", total - left);
    Ok(())
}
