//! Turns the rows of `table/` into the `Op` enum and its static tables.

use std::collections::{BTreeMap, BTreeSet};
use std::{env, fs, path::Path};

const FILES: [&str; 5] = ["scalar", "vector", "compare", "matrix", "memory"];
const GENERATIONS: [&str; 4] = ["gfx90a", "gfx942", "gfx10", "gfx11"];

struct Row {
    name: String,
    format: String,
    opcodes: Vec<Option<u16>>,
    signature: String,
    attributes: Vec<String>,
}

impl Row {
    fn attribute(&self, key: &str) -> Option<&str> {
        self.attributes.iter().find_map(|attribute| attribute.strip_prefix(key))
    }

    fn spelling(&self, generation: usize) -> &str {
        let mut older = self.attributes.iter().filter_map(|attribute| attribute.split_once('<'));
        older.find(|&(_, until)| generation < column(until)).map_or(&self.name, |(name, _)| name)
    }

    fn info(&self) -> String {
        let (results, sources) = self.signature.split_once('=').expect("a signature has an `=`");
        let types = [types(results, 2), types(sources, 4)].concat().join(", ");
        let spellings: Vec<_> = (0..GENERATIONS.len()).map(|generation| self.spelling(generation)).collect();
        let flags = ["tied", "exec", "trans"].map(|flag| format!("{flag}: {}", self.attribute(flag) == Some("")));
        let is_short = |generation| {
            self.attribute("short").is_some_and(|after| after.is_empty() || generation > column(&after[1..]))
        };
        let short: Vec<_> = (0..GENERATIONS.len()).map(is_short).collect();
        let dual = self.attribute("dual=").map(hex);
        let mut passes: Vec<u8> =
            self.attribute("passes=").unwrap_or("").split(',').map(|n| n.parse().unwrap_or(0)).collect();
        passes.resize(GENERATIONS.len(), 0);
        format!(
            "Info {{ name: {:?}, spellings: {spellings:?}, format: Format::{}, opcodes: {:?}, types: [{types}], {}, \
             short: {short:?}, dual: {dual:?}, passes: {passes:?} }},\n",
            self.name,
            camel_case(&self.format),
            self.opcodes,
            flags.join(", "),
        )
    }
}

fn column(generation: &str) -> usize {
    GENERATIONS.iter().position(|&name| name == generation).expect("a generation")
}

fn hex(text: &str) -> u16 {
    u16::from_str_radix(text, 16).unwrap_or_else(|_| panic!("`{text}` is not an opcode"))
}

fn camel_case(name: &str) -> String {
    name.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}

fn types(list: &str, slots: usize) -> Vec<String> {
    let variant = |word: &str| match word.strip_prefix('2') {
        Some(element) => format!("Type::Packed{}", camel_case(element)),
        None if word == "-" => "Type::None".to_owned(),
        None => format!("Type::{}", camel_case(word)),
    };
    list.split_whitespace().chain(std::iter::repeat("-")).take(slots).map(variant).collect()
}

fn read_rows(text: &str, rows: &mut Vec<Row>) {
    let mut format = "";
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if line.starts_with('[') {
            format = line.trim_matches(['[', ']']);
            continue;
        }
        let (columns, attributes) = line.split_once('|').unwrap_or((line, ""));
        let columns: Vec<_> = columns.split_whitespace().collect();
        let (opcodes, signature) = columns[1..].split_at(GENERATIONS.len());
        let names = match columns[0].split(['{', '}']).collect::<Vec<_>>()[..] {
            [before, choices, after] => choices.split(',').map(|choice| [before, choice, after].concat()).collect(),
            _ => vec![columns[0].to_owned()],
        };
        rows.extend(names.into_iter().zip(0..).map(|(name, step)| Row {
            name,
            format: format.to_owned(),
            opcodes: opcodes.iter().map(|&opcode| (opcode != "-").then(|| hex(opcode) + step)).collect(),
            signature: signature.join(" "),
            attributes: attributes.split_whitespace().map(str::to_owned).collect(),
        }));
    }
}

/// A sorted table for binary search, for each generation, keyed by what `keys` gives for a row.
fn index<K: Ord + std::fmt::Debug>(rows: &[Row], keys: impl Fn(&Row, usize, u16) -> K) -> String {
    let table = |generation: usize| {
        let mut entries = BTreeMap::new();
        for row in rows {
            if let Some(opcode) = row.opcodes[generation] {
                let clash = entries.insert(keys(row, generation, opcode), camel_case(&row.name));
                assert_eq!(clash, None, "{} clashes on {}", row.name, GENERATIONS[generation]);
            }
        }
        let entries: Vec<_> = entries.iter().map(|(key, op)| format!("({key:?}, Op::{op})")).collect();
        format!("&[{}]", entries.join(", "))
    };
    (0..GENERATIONS.len()).map(table).collect::<Vec<_>>().join(",\n")
}

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=table");
    let mut rows = Vec::new();
    for file in FILES {
        read_rows(&fs::read_to_string(format!("table/{file}.txt"))?, &mut rows);
    }
    let formats: BTreeSet<_> = rows.iter().map(|row| row.format.as_str()).collect();
    let format_number = |row: &Row| formats.iter().position(|&format| format == row.format).expect("a format") as u16;

    let count = rows.len();
    let format_variants = formats.iter().map(|format| camel_case(format)).collect::<Vec<_>>().join(", ");
    let variants = rows.iter().map(|row| camel_case(&row.name)).collect::<Vec<_>>();
    let infos: String = rows.iter().map(Row::info).collect();
    let by_opcode = index(&rows, |row, _, opcode| format_number(row) << 12 | opcode);
    let by_name = index(&rows, |row, generation, _| row.spelling(generation).to_owned());
    let derive = "#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]";
    let code = format!(
        "/// A family of encodings: a section of the table.\n{derive} pub enum Format {{ {format_variants} }}
        /// An instruction, named by its newest spelling.\n{derive} #[repr(u16)] pub enum Op {{ {} }}
        static ALL: [Op; {count}] = [Op::{}];
        static INFO: [Info; {count}] = [{infos}];
        static BY_OPCODE: [&[(u16, Op)]; GENERATIONS] = [{by_opcode}];
        static BY_NAME: [&[(&str, Op)]; GENERATIONS] = [{by_name}];",
        variants.join(", "),
        variants.join(", Op::"),
    );
    fs::write(Path::new(&env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR")).join("ops.rs"), code)
}
