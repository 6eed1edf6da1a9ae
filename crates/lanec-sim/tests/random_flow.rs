//! Compares random kernels between the interpreter and every target: any control flow, uniform and divergent, with
//! enough live values to spill. `LANEC_PROGRAMS` sets how many there are, and `LANEC_FIRST_PROGRAM` the first seed.

use std::fmt::Write;

use lanec_sim::Ir;
use lanec_sim::check::check;

const TYPES: [&str; 6] = ["i32", "i32", "i64", "i16", "i1", "i8"];
const OPERATIONS: [&str; 8] = ["add", "sub", "mul", "and", "or", "xor", "add", "xor"];
const PREDICATES: [&str; 5] = ["eq", "ne", "ult", "slt", "sge"];

/// Variables live on the stack, so that promotion makes the phis. The lower half only ever meets uniform values.
struct Generator {
    state: u64,
    text: String,
    values: usize,
    variables: Vec<&'static str>,
    space: &'static str,
    /// How many more counted loops may be nested here.
    loops_left: usize,
}

impl Generator {
    fn below(&mut self, bound: usize) -> usize {
        self.state = self.state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.state >> 33) as usize % bound
    }

    fn line(&mut self, text: &str) {
        writeln!(self.text, "  {text}").unwrap();
    }

    fn value(&mut self, instruction: &str) -> String {
        self.values += 1;
        self.line(&format!("%t{} = {instruction}", self.values));
        format!("%t{}", self.values)
    }

    fn convert(&mut self, value: String, from: &str, to: &str) -> String {
        let [from_bits, to_bits] = [from, to].map(|ty| ty[1..].parse::<u32>().unwrap());
        let cast = if to_bits < from_bits { "trunc" } else { ["zext", "sext"][self.below(2)] };
        if from == to { value } else { self.value(&format!("{cast} {from} {value} to {to}")) }
    }

    fn read(&mut self, variable: usize, ty: &str) -> String {
        let value = self.value(&format!("load {}, {} %v{variable}", self.variables[variable], self.space));
        self.convert(value, self.variables[variable], ty)
    }

    fn write(&mut self, variable: usize, value: &str) {
        self.line(&format!("store {} {value}, {} %v{variable}", self.variables[variable], self.space));
    }

    fn operand(&mut self, ty: &str, is_uniform: bool) -> String {
        if self.below(6) == 0 {
            let constant = [1, 3, 64, 100, 0x1234_5678][self.below(5)];
            return self.convert(constant.to_string(), "i32", ty);
        }
        let variable = self.below(self.variables.len() / if is_uniform { 2 } else { 1 });
        self.read(variable, ty)
    }

    fn condition(&mut self, is_uniform: bool) -> String {
        let (ty, predicate) = (TYPES[self.below(TYPES.len())], PREDICATES[self.below(PREDICATES.len())]);
        let (x, y) = (self.operand(ty, is_uniform), self.operand(ty, is_uniform));
        self.value(&format!("icmp {predicate} {ty} {x}, {y}"))
    }

    /// A loop of a few rounds, tested first or last, perhaps with a hint and a second way out.
    fn counted_loop(&mut self) {
        self.loops_left -= 1;
        let (counter, id) = (format!("{} %counter{}", self.space, self.loops_left), self.value("add i32 0, 0"));
        let (label, start, step) = (&id[1..], self.below(9) as i32 - 2, [1, 1, 2, -1][self.below(4)]);
        let (limit, tests_first) = (start + step * (1 + self.below(8) as i32), self.below(2) == 0);
        let predicate = if self.below(2) == 0 { "ne" } else { ["sgt", "slt"][usize::from(step > 0)] };
        let hint = [
            "",
            "",
            ", !llvm.loop !{!{!\"llvm.loop.unroll.count\", i32 3}}",
            ", !llvm.loop !{!{!\"llvm.loop.unroll.full\"}}",
        ][self.below(4)];
        self.line(&format!("store i32 {start}, {counter}\n  br label {id}.head\n{label}.head:"));
        let round = self.value(&format!("load i32, {counter}"));
        if tests_first {
            let more = self.value(&format!("icmp {predicate} i32 {round}, {limit}"));
            self.line(&format!("br i1 {more}, label {id}.body, label {id}.end\n{label}.body:"));
        }
        let target = self.below(self.variables.len());
        let seen = self.convert(round.clone(), "i32", self.variables[target]);
        self.write(target, &seen);
        (0..self.below(4)).for_each(|_| self.statement());
        if self.below(3) == 0 {
            let leaves = self.condition(false);
            self.line(&format!("br i1 {leaves}, label {id}.end, label {id}.rest\n{label}.rest:"));
        }
        let next = self.value(&format!("add i32 {round}, {step}"));
        self.line(&format!("store i32 {next}, {counter}"));
        let more = self.value(&format!("icmp {predicate} i32 {next}, {limit}"));
        let branch = if tests_first {
            format!("label {id}.head")
        } else {
            format!("i1 {more}, label {id}.head, label {id}.end")
        };
        self.line(&format!("br {branch}{hint}\n{label}.end:"));
        self.loops_left += 1;
    }

    /// Stores or loads one byte of the thread's own word, at a constant or a run-time place.
    fn byte_access(&mut self) {
        let (place, variable) = (self.operand("i64", false), self.variables.len() - 1);
        let place = self.value(&format!("and i64 {place}, 7"));
        let byte = self.value(&format!("getelementptr i8, ptr addrspace(1) %own, i64 {place}"));
        if self.below(2) == 0 {
            let stored = self.operand("i8", false);
            self.line(&format!("store i8 {stored}, ptr addrspace(1) {byte}"));
        } else {
            let loaded = self.value(&format!("load i8, ptr addrspace(1) {byte}"));
            let loaded = self.convert(loaded, "i8", self.variables[variable]);
            self.write(variable, &loaded);
        }
    }

    fn statement(&mut self) {
        match if self.loops_left > 0 { self.below(8) } else { usize::MAX } {
            0 => return self.counted_loop(),
            1 => return self.byte_access(),
            _ => {}
        }
        let target = self.below(self.variables.len());
        let (ty, is_uniform) = (self.variables[target], target < self.variables.len() / 2);
        let (x, y) = (self.operand(ty, is_uniform), self.operand(ty, is_uniform));
        let result = match self.below(12) {
            0 | 1 => x,
            2 => {
                let condition = self.condition(is_uniform);
                self.value(&format!("select i1 {condition}, {ty} {x}, {ty} {y}"))
            }
            3 if ty != "i1" => {
                let (amount, shift) = (self.value(&format!("and {ty} {y}, 7")), ["shl", "lshr", "ashr"][self.below(3)]);
                self.value(&format!("{shift} {ty} {x}, {amount}"))
            }
            4 if ty != "i1" => {
                let (divisor, division) =
                    ([3, 7, 10, 16][self.below(4)], ["udiv", "sdiv", "urem", "srem"][self.below(4)]);
                self.value(&format!("{division} {ty} {x}, {divisor}"))
            }
            5 => {
                let (wide, before) = (self.convert(x, ty, "i64"), self.value("load i64, ptr addrspace(1) %own"));
                let sum = self.value(&format!("add i64 {before}, {wide}"));
                self.line(&format!("store i64 {sum}, ptr addrspace(1) %own"));
                y
            }
            _ => {
                let operation = OPERATIONS[self.below(OPERATIONS.len())];
                self.value(&format!("{operation} {ty} {x}, {y}"))
            }
        };
        self.write(target, &result);
    }

    /// Going back costs fuel, so every kernel ends.
    fn branch(&mut self, block: usize, blocks: usize) {
        let forward = |this: &mut Self| (block + 1 + this.below(3)).min(blocks);
        let (is_uniform, next, other) = (self.below(2) == 0, forward(self), forward(self));
        match self.below(8) {
            0 => self.line(&format!("br label %b{next}")),
            1 => {
                let (tested, last) = (self.operand("i8", is_uniform), block + 1 + self.below(blocks - block));
                let tested = self.value(&format!("and i8 {tested}, 3"));
                self.line(&format!("switch i8 {tested}, label %b{next} [i8 0, label %b{other} i8 2, label %b{last}]"));
            }
            2..=4 => {
                let (condition, fuel) =
                    (self.condition(is_uniform), self.value(&format!("load i32, {} %fuel{block}", self.space)));
                let (less, has_fuel) =
                    (self.value(&format!("sub i32 {fuel}, 1")), self.value(&format!("icmp sgt i32 {fuel}, 0")));
                self.line(&format!("store i32 {less}, {} %fuel{block}", self.space));
                let (again, back) =
                    (self.value(&format!("and i1 {condition}, {has_fuel}")), block - self.below(block.min(3) + 1));
                self.line(&format!("br i1 {again}, label %b{back}, label %b{next}"));
            }
            _ => {
                let condition = self.condition(is_uniform);
                self.line(&format!("br i1 {condition}, label %b{next}, label %b{other}"));
            }
        }
    }
}

fn program(seed: u64, is_amd: bool, loops_left: usize) -> String {
    let (convention, thread, space, stack) = match is_amd {
        true => ("amdgpu_kernel", "amdgcn.workitem.id.x", "ptr addrspace(5)", ", addrspace(5)"),
        false => ("ptx_kernel", "nvvm.read.ptx.sreg.tid.x", "ptr", ""),
    };
    let text = format!("define {convention} void @kernel(ptr addrspace(1) noalias %out, i64 %seed) {{\n");
    let mut g = Generator {
        state: seed.wrapping_mul(0x9E37_79B9_7F4A_7C15),
        text,
        values: 0,
        variables: Vec::new(),
        space,
        loops_left,
    };
    let (blocks, count) = (2 + g.below(14), [4, 8, 16, 60][g.below(4)]);
    g.variables = (0..count).map(|_| TYPES[g.below(TYPES.len())]).collect();
    let thread = g.value(&format!("call i32 @llvm.{thread}()"));
    let thread = g.value(&format!("zext i32 {thread} to i64"));
    g.line(&format!("%own = getelementptr i64, ptr addrspace(1) %out, i64 {thread}"));
    let own = g.value("load i64, ptr addrspace(1) %own");
    for variable in 0..count {
        g.line(&format!("%v{variable} = alloca {}{stack}", g.variables[variable]));
        let mixed =
            g.value(&format!("mul i64 {}, {}", if variable < count / 2 { "%seed" } else { &own }, 2 * variable + 77));
        let mixed = g.value(&format!("lshr i64 {mixed}, {}", variable % 9));
        let value = g.convert(mixed, "i64", g.variables[variable]);
        g.write(variable, &value);
    }
    for block in 0..blocks {
        g.line(&format!("%fuel{block} = alloca i32{stack}\n  store i32 3, {space} %fuel{block}"));
    }
    (0..loops_left).for_each(|depth| g.line(&format!("%counter{depth} = alloca i32{stack}")));
    g.line("br label %b0");
    for block in 0..blocks {
        g.line(&format!("b{block}:"));
        (0..g.below(2 + count / 4)).for_each(|_| g.statement());
        g.branch(block, blocks);
    }
    g.line(&format!("b{blocks}:"));
    let mut hash = g.value("load i64, ptr addrspace(1) %own");
    for variable in 0..count {
        let (value, scaled) = (g.read(variable, "i64"), g.value(&format!("mul i64 {hash}, 33")));
        hash = g.value(&format!("xor i64 {scaled}, {value}"));
    }
    g.line(&format!("store i64 {hash}, ptr addrspace(1) %own\n  ret void\n}}"));
    g.text
}

fn compare(flags: &[&str]) {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let first: u64 = setting("LANEC_FIRST_PROGRAM", 0);
    for seed in first..first + setting("LANEC_PROGRAMS", 25) {
        let text = program(seed, flags[0].contains("gfx"), if flags.contains(&"--optimize") { 3 } else { 0 });
        let ir = Ir::new("random.ll", text.clone().into(), flags).unwrap();
        let code = ir.compile().unwrap_or_else(|error| panic!("{text}\nprogram {seed} with {flags:?}: {error}"));
        let report = check(&ir.interpreter().unwrap(), &*code, seed, |_| true).to_string();
        assert!(
            report.trim().ends_with("1 checked, 0 differ, 0 skipped"),
            "{text}\nprogram {seed} with {flags:?}: {report}"
        );
    }
}

#[test]
fn on_nvidia() {
    compare(&["-mcpu=sm_80"]);
}

#[test]
fn on_amd() {
    for cpu in ["-mcpu=gfx90a", "-mcpu=gfx942", "-mcpu=gfx1030", "-mcpu=gfx1100"] {
        compare(&[cpu]);
    }
    compare(&["-mcpu=gfx1100", "-mattr=+wavefrontsize64"]);
}

#[test]
fn on_amd_with_too_few_registers() {
    for cpu in ["-mcpu=gfx90a", "-mcpu=gfx1100"] {
        compare(&[cpu, "-max-vgprs=16", "-max-sgprs=32"]);
    }
}

#[test]
fn optimised() {
    for cpu in ["-mcpu=sm_80", "-mcpu=gfx942"] {
        compare(&[cpu, "--optimize"]);
    }
}
