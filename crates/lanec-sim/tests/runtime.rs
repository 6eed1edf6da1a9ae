//! The values of the compiler's helpers, from compiled code in the simulator, against the host's libm, `rustc_apfloat`
//! and `num-bigint`.

use std::cmp::Ordering;

use lanec_sim::random::scramble;
use lanec_sim::{Ir, Launch, Memory};
use num_bigint::{BigInt, BigUint};
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

/// The bytes that each operand and result has to itself.
const SLOT: usize = 64;

/// Runs code that computes `%r` from `%a`, `%b` and `%c`, once for each row of operands.
fn run_bytes(flags: &[&str], operands: &[&str], result: &str, code: &str, rows: &[Vec<Vec<u8>>]) -> Vec<Vec<u8>> {
    let load = |(position, (name, ty)): (usize, (char, &&str))| {
        format!(
            "%{name}.at = getelementptr i8, ptr %row, i64 {}\n%{name} = load {ty}, ptr %{name}.at\n",
            position * SLOT
        )
    };
    let loads: String = ('a'..).zip(operands).enumerate().map(load).collect();
    let source = format!(
        "define ptx_kernel void @map(ptr %rows) {{
           %index = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
           %row = getelementptr [{} x i8], ptr %rows, i32 %index
           {loads}{code}
           store {result} %r, ptr %row
           ret void
         }}",
        3 * SLOT
    );
    let program = Ir::new("map.sm_80.ll", source.into_bytes(), flags).and_then(|ir| ir.compile());
    let program = program.unwrap_or_else(|error| panic!("{code}: {error}"));
    let mut bytes = vec![0; rows.len() * 3 * SLOT];
    for (row, to) in rows.iter().zip(bytes.chunks_mut(3 * SLOT)) {
        row.iter().zip(to.chunks_mut(SLOT)).for_each(|(operand, to)| to[..operand.len()].copy_from_slice(operand));
    }
    let mut memory = Memory::bounded(64);
    let address = memory.allocate("rows", bytes, true);
    let launch =
        Launch { grid: [rows.len() as u32, 1, 1], ..Launch::new("map", 1, vec![address.to_le_bytes().into()]) };
    program.launch(&launch, &mut memory).unwrap_or_else(|error| panic!("{code}: {error}"));
    memory.contents_mut(address).unwrap().chunks(3 * SLOT).map(|row| row[..SLOT].to_vec()).collect()
}

fn width(ty: &str) -> u32 {
    match ty {
        "half" | "bfloat" => 16,
        "float" => 32,
        "double" => 64,
        _ => ty.trim_start_matches(char::is_alphabetic).parse().unwrap(),
    }
}

fn run<const N: usize>(flags: &[&str], operands: [&str; N], result: &str, code: &str, rows: &[[u128; N]]) -> Vec<u128> {
    let rows: Vec<_> = rows.iter().map(|row| row.map(|bits| bits.to_le_bytes().to_vec()).to_vec()).collect();
    let bits = |bytes: Vec<u8>| u128::from_le_bytes(*bytes.first_chunk().unwrap()) & u128::MAX >> (128 - width(result));
    run_bytes(flags, &operands, result, code, &rows).into_iter().map(bits).collect()
}

fn call(name: &str, result: &str, operands: &[&str]) -> String {
    let operands: Vec<String> = ('a'..).zip(operands).map(|(name, ty)| format!("{ty} %{name}")).collect();
    format!("%r = call {result} @llvm.{name}({})", operands.join(", "))
}

fn noise(seed: u64) -> u128 {
    u128::from(scramble(seed)) << 64 | u128::from(scramble(!seed))
}

/// The edges of a format, then numbers of every size, of moderate size, and close to 1. Some have few bits set.
fn floats<F: Float>(count: u64, seed: u64) -> Vec<F> {
    let numbers = ["0", "0.5", "1", "1.5", "2", "2.5", "3", "10"].map(|text| text.parse::<F>().ok().unwrap());
    let edges = numbers.into_iter().chain([F::INFINITY, F::NAN, F::SMALLEST, F::smallest_normalized(), F::largest()]);
    let (fraction, bias) = (F::PRECISION as u32 - 1, F::MAX_EXP as u128);
    let random = (0..count).map(|index| {
        let (bits, choice) = (noise(seed << 32 | index), noise(!(seed << 32 | index) - 7));
        let significand = bits >> (128 - fraction);
        let cleared = if choice >> 64 & 3 == 0 { (choice >> 72) as u32 % fraction } else { 0 };
        let size = match index % 8 {
            0 | 1 => (choice % (2 * bias + 1)) << fraction | significand,
            2 => (bias << fraction) + (significand >> (choice % u128::from(fraction))) - (1 << (choice % 9)),
            3 if index % 64 == 3 => significand >> (choice % u128::from(fraction)),
            _ => (bias - 4 + choice % 14) << fraction | significand >> cleared << cleared,
        };
        F::from_bits(size | (bits & 1) << (F::BITS - 1))
    });
    edges.flat_map(|edge| [edge, -edge]).chain(random).collect()
}

/// Every pair of edges, then random pairs.
fn pairs<F: Float>(count: u64) -> Vec<[F; 2]> {
    let edges = floats::<F>(0, 0);
    let random = floats::<F>(count, 1).into_iter().zip(floats::<F>(count + 3, 2).into_iter().rev()).map(Into::into);
    edges.iter().flat_map(|&x| edges.iter().map(move |&y| [x, y])).chain(random).collect()
}

fn convert<A: FloatConvert<B>, B: Float>(x: A) -> B {
    x.convert(&mut false).value
}

fn host<F: FloatConvert<Double>>(x: F) -> f64 {
    f64::from_bits(convert::<F, Double>(x).to_bits() as u64)
}

fn from_host<F: Float>(x: f64) -> F
where
    Double: FloatConvert<F>,
{
    convert(Double::from_bits(x.to_bits().into()))
}

/// The error in units of the last place. Signs, NaNs and infinities must agree.
fn error<F: FloatConvert<Double>>(found: F, expected: f64) -> f64
where
    Double: FloatConvert<F>,
{
    let rounded: F = from_host(expected);
    if found.is_nan() && rounded.is_nan() || found.is_infinite() && found.bitwise_eq(rounded) {
        return 0.0;
    }
    if !found.is_finite() || !expected.is_finite() || found.is_negative() != rounded.is_negative() {
        return f64::INFINITY;
    }
    let exponent = rounded.ilogb().clamp(F::MIN_EXP, F::MAX_EXP);
    (host(found) - expected).abs() / host(F::from_u128(1).value.scalbn(exponent + 1 - F::PRECISION as i32))
}

type Unary = fn(f64) -> f64;

const UNARY: &[(&str, Unary)] = &[
    ("exp", f64::exp),
    ("exp2", f64::exp2),
    ("exp10", |x| 10f64.powf(x)),
    ("log", f64::ln),
    ("log2", f64::log2),
    ("log10", f64::log10),
    ("sin", f64::sin),
    ("cos", f64::cos),
    ("tan", f64::tan),
    ("asin", f64::asin),
    ("acos", f64::acos),
    ("atan", f64::atan),
    ("sinh", f64::sinh),
    ("cosh", f64::cosh),
    ("tanh", f64::tanh),
];

/// Checks every function of one type. For `double`, `limit` includes the host's own error.
fn check_maths<F: FloatConvert<Double>>(flags: &[&str], ty: &str, count: u64, limit: f64)
where
    Double: FloatConvert<F>,
{
    let judge = |name: &str, rows: &[[F; 2]], expected: &dyn Fn(f64, f64) -> f64, arity: usize| {
        let bits: Vec<_> = rows.iter().map(|row| row.map(F::to_bits)).collect();
        let results = run(flags, [ty; 2], ty, &call(name, ty, &[ty; 2][..arity]), &bits);
        let errors = rows.iter().zip(results).map(|(&[x, y], bits)| {
            let (x, y, found) = (host(x), host(y), F::from_bits(bits));
            (error(found, expected(x, y)), x, y, host(found))
        });
        let (worst, x, y, found) = errors.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
        println!("{name} {ty}: {worst:.2} ulp at worst");
        assert!(worst <= limit, "{name} {ty} ({x:e}, {y:e}) is {found:e}, not {:e}: {worst} ulp", expected(x, y));
    };
    // Besides the usual: next to multiples of pi/2, and where exp ends.
    let multiples = (1..200).map(|n: u64| std::f64::consts::FRAC_PI_2 * (n.pow(n as u32 % 5 + 1)) as f64);
    let ends = [88.72, -103.9, -87.4, 89.4, 709.78, 710.4, -745.1, -708.5];
    let inputs = floats::<F>(count, 0).into_iter().chain(multiples.chain(ends).map(from_host));
    let rows: Vec<[F; 2]> = inputs.map(|x| [x; 2]).collect();
    // The hardware has its own `exp2` of the narrower types.
    for &(name, expected) in UNARY.iter().filter(|&&(name, _)| name != "exp2" || ty == "double") {
        judge(name, &rows, &|x, _| expected(x), 1);
    }
    let mut rows = pairs::<F>(count);
    judge("atan2", &rows, &f64::atan2, 2);
    // The hardest powers are those that nearly overflow or underflow.
    let range = |x: F, share: u64| f64::from(F::MAX_EXP) * ((share % 201) as f64 / 100.0 - 1.0) / host(x).log2();
    rows.extend(
        floats::<F>(count, 3).into_iter().zip(0..).map(|(x, share)| [x.abs(), from_host(range(x.abs(), share))]),
    );
    judge("pow", &rows, &f64::powf, 2);
}

/// How many random operands each function gets. The environment can ask for a longer run.
fn count() -> u64 {
    std::env::var("LANEC_SAMPLES").map_or(3000, |count| count.parse().unwrap())
}

#[test]
fn maths_on_float() {
    check_maths::<Single>(&[], "float", count(), 1.0);
}

#[test]
fn maths_on_double() {
    check_maths::<Double>(&[], "double", count(), 2.0);
}

#[test]
fn maths_on_narrow_floats() {
    check_maths::<Half>(&[], "half", 200, 0.501);
    check_maths::<BFloat>(&[], "bfloat", 200, 0.501);
}

#[test]
fn maths_whatever_the_options() {
    check_maths::<Single>(&["-fp-contract=fast"], "float", 1000, 1.0);
    check_maths::<Single>(&["-O0"], "float", 100, 1.0);
}

/// The double that is nearest of all to a multiple of pi/2, on which some hosts' own `cos` is wrong.
#[test]
fn the_hardest_argument_reduction() {
    let [x, cosine] = [6381956970095103.0 * 2f64.powi(797), -4.687165924254628e-19].map(|x| x.to_bits().into());
    assert_eq!(run(&[], ["double"], "double", &call("cos", "double", &["double"]), &[[x]]), [cosine]);
}

#[test]
fn whole_powers_and_their_logarithms_are_exact() {
    let bits = |x: f64| u128::from(x.to_bits());
    let cases: Vec<(f64, i32)> =
        [2.0, 3.0, -7.0, 10.0].into_iter().flat_map(|x| (0..19).map(move |n| (x, n))).collect();
    let powers: Vec<u128> = cases.iter().map(|&(x, n)| bits(x.powi(n))).collect();
    let rows: Vec<_> = cases.iter().map(|&(x, n)| [bits(x), bits(n.into())]).collect();
    assert_eq!(run(&[], ["double"; 2], "double", &call("pow", "double", &["double"; 2]), &rows), powers);
    let rows: Vec<_> = cases.iter().map(|&(x, n)| [bits(x), n as u128]).collect();
    assert_eq!(run(&[], ["double", "i32"], "double", &call("powi", "double", &["double", "i32"]), &rows), powers);
    let constant = "%r = call double @llvm.powi(double %a, i32 -5)";
    assert_eq!(run(&[], ["double"], "double", constant, &[[bits(-2.0)]]), [bits(-1.0 / 32.0)]);
    for (name, base) in [("log2", 2f64), ("log10", 10.0)] {
        let (rows, logs): (Vec<_>, Vec<_>) = (0..19).map(|n| ([bits(base.powi(n))], bits(n.into()))).unzip();
        assert_eq!(run(&[], ["double"], "double", &call(name, "double", &["double"]), &rows), logs);
    }
}

#[test]
fn approximate_powers_keep_their_signs() {
    let rows = [[-2f32, 3.0], [-2.0, 2.0], [0.0, 0.0]].map(|row| row.map(|x| x.to_bits().into()));
    let results = run(&[], ["float"; 2], "float", "%r = call afn float @llvm.pow(float %a, float %b)", &rows);
    for (bits, expected) in results.into_iter().zip([-8.0, 4.0, 1.0]) {
        assert!((f32::from_bits(bits as u32) - expected).abs() < 1e-4);
    }
}

/// Checks an operation whose result is defined to the last bit, but for which NaN it is.
#[track_caller]
fn check_exact<F: Float, const N: usize>(
    operands: [&str; N],
    result: &str,
    code: &str,
    rows: &[[u128; N]],
    expected: impl Fn([u128; N]) -> F,
) {
    for (&row, found) in rows.iter().zip(run(&[], operands, result, code, rows)) {
        let (found, expected) = (F::from_bits(found), expected(row));
        let agree = found.bitwise_eq(expected) || found.is_nan() && expected.is_nan();
        assert!(agree, "{code} of {row:X?} is {:X}, not {:X}", found.to_bits(), expected.to_bits());
    }
}

fn check_exact_functions<F: Float>(ty: &str, count: u64) {
    let (rows, float): (Vec<_>, _) = (pairs::<F>(count).iter().map(|row| row.map(F::to_bits)).collect(), F::from_bits);
    // The reference takes a step for each bit of the quotient.
    let is_quick = |&[x, y]: &[u128; 2]| F::BITS < 128 || float(x).ilogb().saturating_sub(float(y).ilogb()) < 3000;
    let quick: Vec<_> = rows.iter().copied().filter(is_quick).collect();
    check_exact([ty; 2], ty, &format!("%r = frem {ty} %a, %b"), &quick, |[x, y]| float(x).c_fmod(float(y)).value);

    let exponent = |y: u128| {
        if y.is_multiple_of(7) { y as i32 } else { (y % (5 * F::MAX_EXP as u128)) as i32 - 5 * F::MAX_EXP / 2 }
    };
    let scaled: Vec<_> = rows.iter().map(|&[x, y]| [x, exponent(y) as u32 as u128]).collect();
    check_exact([ty, "i32"], ty, &call("ldexp", ty, &[ty, "i32"]), &scaled, |[x, n]| float(x).scalbn(n as i32));

    let member = |index| {
        format!("%both = call {{ {ty}, i32 }} @llvm.frexp({ty} %a)\n%r = extractvalue {{ {ty}, i32 }} %both, {index}")
    };
    check_exact([ty; 2], ty, &member(0), &rows, |[x, _]| float(x).frexp(&mut 0));
    for (&[x, _], found) in rows.iter().zip(run(&[], [ty; 2], "i32", &member(1), &rows)) {
        let expected = if float(x).is_zero() { 0 } else { float(x).ilogb().wrapping_add(1) };
        assert!(!float(x).is_finite() || found as i32 == expected, "the exponent of {x:X} is not {found}");
    }
}

#[test]
fn remainders_and_scaling_are_exact() {
    check_exact_functions::<Half>("half", 500);
    check_exact_functions::<BFloat>("bfloat", 500);
    check_exact_functions::<Single>("float", 2000);
    check_exact_functions::<Double>("double", 1000);
    check_exact_functions::<Quad>("fp128", 100);
}

#[test]
fn vectors_are_done_lane_by_lane() {
    let lanes = |x: f32, y: f32| u128::from(x.to_bits()) | u128::from(y.to_bits()) << 32;
    let code = "%x = bitcast i64 %a to <2 x float>
                %y = frem <2 x float> %x, <float 4.0, float 3.0>
                %both = call { <2 x float>, <2 x i16> } @llvm.frexp(<2 x float> %y)
                %fractions = extractvalue { <2 x float>, <2 x i16> } %both, 0
                %exponents = extractvalue { <2 x float>, <2 x i16> } %both, 1
                %z = call <2 x float> @llvm.ldexp(<2 x float> %fractions, <2 x i16> %exponents)
                %r = bitcast <2 x float> %z to i64";
    assert_eq!(run(&[], ["i64"], "i64", code, &[[lanes(11.0, -6.25)]]), [lanes(3.0, -0.25)]);
}

#[test]
fn wide_division() {
    for bits in [65u32, 128, 200, 512] {
        let (ty, modulus) = (format!("i{bits}"), BigInt::from(1) << bits);
        let number = |seed: u64| {
            let all = BigUint::from_bytes_le(
                &(0..4).flat_map(|part| noise(4 * seed + part).to_le_bytes()).collect::<Vec<_>>(),
            );
            let size = BigInt::from(all >> (512 - bits + (scramble(seed) % u64::from(bits)) as u32));
            match seed % 7 {
                0 => &modulus - 1 - size,
                1 => (BigInt::from(1) << size.bits()) - 1,
                _ => size,
            }
        };
        let mut rows: Vec<[BigInt; 2]> =
            (0..400).map(|seed| [number(seed), number(3 * seed + 1000).max(2.into())]).collect();
        // Exact multiples, and one short of them.
        let multiples: Vec<_> = rows.iter().map(|[x, y]| [(x / y * y - x % 2u32).max(0.into()), y.clone()]).collect();
        rows.extend(multiples);
        let bytes: Vec<_> = rows.iter().map(|row| row.iter().map(|x| x.to_bytes_le().1).collect()).collect();
        for op in ["udiv", "urem", "sdiv", "srem"] {
            let read =
                |x: &BigInt| if op.starts_with('s') && x.bit((bits - 1).into()) { x - &modulus } else { x.clone() };
            let code = format!("%q = {op} {ty} %a, %b\n%r = freeze {ty} %q");
            for ([x, y], found) in rows.iter().zip(run_bytes(&[], &[&ty, &ty], &ty, &code, &bytes)) {
                let expected = if op.ends_with("div") { read(x) / read(y) } else { read(x) % read(y) };
                let found = BigInt::from(BigUint::from_bytes_le(&found)) % &modulus;
                assert_eq!(found, (expected + &modulus) % &modulus, "{op} {ty} {x}, {y}");
            }
        }
    }
}

#[test]
fn quad_arithmetic() {
    let quad = Quad::from_bits;
    let mut rows: Vec<[u128; 2]> = pairs::<Quad>(1000).iter().map(|row| row.map(Quad::to_bits)).collect();
    rows.extend(
        floats::<Quad>(300, 5).iter().zip(0..).map(|(x, n)| [x.to_bits(), x.to_bits() ^ noise(n) >> (14 + n % 114)]),
    );
    let binary = |code: &str, expected: fn(Quad, Quad) -> Quad| {
        check_exact(["fp128"; 2], "fp128", code, &rows, |[x, y]| expected(quad(x), quad(y)));
    };
    binary("%r = fadd fp128 %a, %b", |x, y| (x + y).value);
    binary("%r = fsub fp128 %a, %b", |x, y| (x - y).value);
    binary("%r = fmul fp128 %a, %b", |x, y| (x * y).value);
    binary("%r = fdiv fp128 %a, %b", |x, y| (x / y).value);
    binary(&call("minimum", "fp128", &["fp128"; 2]), Quad::minimum);
    binary(
        &call("maximumnum", "fp128", &["fp128"; 2]),
        |x, y| if x.is_nan() || y.is_nan() { x.max(y) } else { x.maximum(y) },
    );

    let addends = rows.iter().zip(rows.iter().rev()).map(|(&[x, y], &[z, _])| [x, y, z]);
    let cancelling = rows.iter().map(|&[x, y]| [x, y, (-(quad(x) * quad(y)).value).to_bits()]);
    let triples: Vec<_> = addends.chain(cancelling).collect();
    let fma = call("fma", "fp128", &["fp128"; 3]);
    check_exact(["fp128"; 3], "fp128", &fma, &triples, |[x, y, z]| quad(x).mul_add(quad(y), quad(z)).value);

    for (predicate, holds) in [
        ("olt", &[Some(Ordering::Less)][..]),
        ("oge", &[Some(Ordering::Greater), Some(Ordering::Equal)]),
        ("ueq", &[None, Some(Ordering::Equal)]),
    ] {
        let expected: Vec<u128> =
            rows.iter().map(|&[x, y]| holds.contains(&quad(x).partial_cmp(&quad(y))).into()).collect();
        assert_eq!(run(&[], ["fp128"; 2], "i1", &format!("%r = fcmp {predicate} fp128 %a, %b"), &rows), expected);
    }
}

#[test]
fn quad_square_roots_are_the_nearest() {
    let rows: Vec<_> = floats::<Quad>(200, 6).iter().map(|x| [x.to_bits()]).collect();
    // A positive number, as a multiple of the least one.
    let units = |bits: u128| match bits >> 112 {
        0 => BigUint::from(bits),
        field => BigUint::from(bits - ((field - 1) << 112)) << (field - 1),
    };
    for (&[x], root) in rows.iter().zip(run(&[], ["fp128"], "fp128", &call("sqrt", "fp128", &["fp128"]), &rows)) {
        match Quad::from_bits(x) {
            number if number.is_zero() || number.is_pos_infinity() => assert_eq!(root, x),
            number if number.is_nan() || number.is_negative() => assert!(Quad::from_bits(root).is_nan()),
            _ => {
                let [below, above] = [root - 1, root + 1].map(|neighbour| (units(root) + units(neighbour)).pow(2));
                assert!((below..above).contains(&(units(x) << (16494 + 2))), "the root of {x:X} is not {root:X}");
            }
        }
    }
}

const ROUNDINGS: [(&str, &str, Round); 5] = [
    ("rint", "tonearest", Round::NearestTiesToEven),
    ("trunc", "towardzero", Round::TowardZero),
    ("floor", "downward", Round::TowardNegative),
    ("ceil", "upward", Round::TowardPositive),
    ("round", "tonearestaway", Round::NearestTiesToAway),
];

fn check_quad_conversions<F: FloatConvert<Quad>>(ty: &str)
where
    Quad: FloatConvert<F>,
{
    let narrow = floats::<F>(300, 7);
    let rows: Vec<_> = narrow.iter().map(|x| [x.to_bits()]).collect();
    check_exact([ty], "fp128", &format!("%r = fpext {ty} %a to fp128"), &rows, |[x]| {
        convert::<F, Quad>(F::from_bits(x))
    });
    // Each narrow number, the tie after it, and just past that tie.
    let tie = 1 << (112 - F::PRECISION);
    let near = narrow.iter().flat_map(|&x| [0, tie, tie + 1].map(|more| convert::<F, Quad>(x).to_bits() + more));
    let rows: Vec<_> = near.chain(floats::<Quad>(100, 8).into_iter().map(Quad::to_bits)).map(|x| [x]).collect();
    for (_, mode, rounding) in ROUNDINGS {
        let code = format!("%r = call {ty} @llvm.fptrunc.round(fp128 %a, metadata !\"round.{mode}\")");
        check_exact(["fp128"], ty, &code, &rows, |[x]| -> F {
            Quad::from_bits(x).convert_r(rounding, &mut false).value
        });
    }
}

#[test]
fn quad_conversions() {
    check_quad_conversions::<Half>("half");
    check_quad_conversions::<BFloat>("bfloat");
    check_quad_conversions::<Single>("float");
    check_quad_conversions::<Double>("double");

    let integers: Vec<_> = (0..500).map(|n| [(noise(n) as i128 >> (n % 128)) as u128]).collect();
    check_exact(["i128"], "fp128", "%r = sitofp i128 %a to fp128", &integers, |[x]| Quad::from_i128(x as i128).value);
    check_exact(["i128"], "fp128", "%r = uitofp i128 %a to fp128", &integers, |[x]| Quad::from_u128(x).value);
    let wide = "%x = sext i128 %a to i400\n%y = shl i400 %x, 270\n%r = sitofp i400 %y to fp128";
    check_exact(["i128"], "fp128", wide, &integers, |[x]| Quad::from_i128(x as i128).value.scalbn(270));

    let large = integers.iter().map(|&[x]| Quad::from_i128(x as i128).value.scalbn(x as i32 % 4));
    let rows: Vec<_> = floats::<Quad>(500, 9).into_iter().chain(large).map(|x| [x.to_bits()]).collect();
    for (name, _, rounding) in ROUNDINGS {
        let whole = |[x]: [u128; 1]| Quad::from_bits(x).round_to_integral(rounding).value;
        check_exact(["fp128"], "fp128", &call(name, "fp128", &["fp128"]), &rows, whole);
    }
    for (ty, bits) in [("i8", 8), ("i128", 128)] {
        let check = |name, expected: &dyn Fn(Quad) -> u128| {
            let expected: Vec<_> =
                rows.iter().map(|&[x]| expected(Quad::from_bits(x)) & u128::MAX >> (128 - bits)).collect();
            assert_eq!(run(&[], ["fp128"], ty, &call(name, ty, &["fp128"]), &rows), expected, "{name} {ty}");
        };
        check("fptosi.sat", &|x| x.to_i128(bits).value as u128);
        check("fptoui.sat", &|x| x.to_u128(bits).value);
    }
}
