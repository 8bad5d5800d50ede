//! Writes the PTX of each product of tiles, whose shape is known only once the kernel's generics are.
//!
//! A product is one `asm` statement. gpu-device's `sums` has its guard and the order of its registers, and its `ring` the layout
//! of a tile.

use model::text::list;

use super::super::insert::{Helpers, Inserter};
use super::super::target_module::TargetModule;
use super::super::value::Value;
use crate::backend::llvm::rust::TensorCores;

const MULTIPLY: &str = "__gpu_multiply";
const SETTLE: &str = "__gpu_settle";

/// A warpgroup's instruction covers so many rows, and each instruction so many terms.
const BAND: u64 = 64;
const STEP: u64 = 16;
/// The bytes in a row of a panel.
const ROW_BYTES: u64 = 128;

#[derive(Clone, Copy)]
enum Factor {
    Registers,
    /// A tile of so many rows. If it is transposed, a row or a column of the product has its terms down a column.
    Tile {
        rows: u64,
        is_transposed: bool,
    },
}

/// One warpgroup's part of a product.
struct Shape {
    height: u64,
    width: u64,
    terms: u64,
    element: &'static str,
    /// Whether the sums keep their earlier values.
    adds: bool,
    /// Whether a warpgroup waits only for its product before this one.
    lags: bool,
    left: Factor,
    right: Factor,
}

pub(super) fn define(module: &TargetModule, cores: TensorCores) -> Result<(), String> {
    let (inserter, mut helpers) = (Inserter::new(module), Helpers::default());
    let not_constant = "the shape of a product is not a constant";
    for call in Value::calls_of(module, MULTIPLY) {
        let operands = call.operands();
        let (arguments, constants) = operands.split_at(4);
        let shape = Shape::read(constants).ok_or(not_constant)?;
        let ptx =
            if cores == TensorCores::Hopper { shape.for_warpgroup() } else { shape.for_warp() };
        let body = statement(&ptx, shape.sums(), shape.adds, Some(shape.pairs()));
        inserter.replace_with_call(call, &helpers.define("product", "void", body), arguments);
    }
    for call in Value::calls_of(module, SETTLE) {
        let operands = call.operands();
        let body = statement(
            "wgmma.wait_group.sync.aligned 0;",
            operands[1].integer().ok_or(not_constant)?,
            true,
            None,
        );
        inserter.replace_with_call(call, &helpers.define("product", "void", body), &operands[..1]);
    }
    if helpers.text.is_empty() { Ok(()) } else { module.link_text_as_library(&helpers.text) }
}

/// Writes the parameters and the body of a function that runs this PTX on an array of sums, which are its first operands.
///
/// With `pairs`, it also takes an array of so many registers, which are the next operands, and the addresses in shared memory
/// from which the thread reads each factor, as `left` and `right`.
fn statement(ptx: &str, sums: u64, keeps_sums: bool, pairs: Option<u64>) -> String {
    let mut constraints = Vec::from_iter((0..sums).map(|_| "=f".to_owned()));
    let (mut parameters, mut inputs, mut ptx, mut body) =
        ("ptr %sums".to_owned(), Vec::new(), ptx.to_owned(), String::new());
    if let Some(pairs) = pairs {
        parameters += ", ptr %pairs, i32 %left, i32 %right";
        for index in 0..pairs {
            body += &format!(
                "%of{index} = getelementptr i32, ptr %pairs, i64 {index}\n%pair{index} = load i32, ptr %of{index}\n"
            );
            inputs.push(format!("i32 %pair{index}"));
        }
        inputs.extend(["i32 %left".to_owned(), "i32 %right".to_owned()]);
        constraints.extend(inputs.iter().map(|_| "r".to_owned()));
        let (left, right) = (sums + pairs, sums + pairs + 1);
        ptx = format!(
            "{{\n.reg .b32 left, right, address;\nmov.b32 left, ${left};\nmov.b32 right, ${right};\n{ptx}\n}}"
        );
    }
    for index in 0..sums {
        body += &format!("%at{index} = getelementptr float, ptr %sums, i64 {index}\n");
        if keeps_sums {
            body += &format!("%old{index} = load float, ptr %at{index}\n");
            inputs.push(format!("float %old{index}"));
            constraints.push(index.to_string());
        }
    }
    let (result, constraints, inputs) = (
        format!("{{ {} }}", list((0..sums).map(|_| "float"))),
        constraints.join(","),
        list(inputs),
    );
    body += &format!(
        "%all = call {result} asm sideeffect \"{ptx}\", \"{constraints},~{{memory}}\"({inputs}) convergent nounwind\n"
    );
    for index in 0..sums {
        body += &format!(
            "%new{index} = extractvalue {result} %all, {index}\nstore float %new{index}, ptr %at{index}\n"
        );
    }
    format!("({parameters}) alwaysinline convergent nounwind {{\n{body}ret void\n}}")
}

impl Factor {
    /// Where a square of this factor starts, as the offset of its row in its panel, and its byte in that row.
    fn square(self, place: u64, term: u64) -> (u64, u64) {
        let Self::Tile { rows, is_transposed } = self else { return (0, 0) };
        let (row, byte) = if is_transposed { (term, 2 * place) } else { (place, 2 * term) };
        ((byte / ROW_BYTES * rows + row) * ROW_BYTES, byte % ROW_BYTES)
    }

    fn is_transposed(self) -> bool {
        matches!(self, Self::Tile { is_transposed: true, .. })
    }

    /// Sets `{name}_square` to wgmma's descriptor of a square. The fields count 16 bytes: the address, the distance
    /// between panels, and that between runs of eight rows. The highest bits choose the swizzle.
    fn describe(self, name: &str, place: u64, term: u64) -> String {
        let Self::Tile { rows, .. } = self else { return String::new() };
        let (row, byte) = self.square(place, term);
        let (low, high) = (
            ((row + byte) / 16) | ((rows * ROW_BYTES / 16) << 16),
            (8 * ROW_BYTES / 16) | (1 << 30),
        );
        format!("add.u32 address, {name}, {low};\nmov.b64 {name}_square, {{address, {high}}};\n")
    }

    /// Loads a square into four registers. The lane's address has the swizzle of its row, which a byte's offset changes by XOR.
    fn load(self, name: &str, registers: &str, place: u64, term: u64) -> String {
        let ((row, byte), order) =
            (self.square(place, term), if self.is_transposed() { ".trans" } else { "" });
        format!(
            "xor.b32 address, {name}, {byte};\nldmatrix.sync.aligned.m8n8.x4{order}.shared.b16 {{{registers}}}, [address+{row}];\n"
        )
    }
}

impl Shape {
    fn read(constants: &[Value]) -> Option<Self> {
        let numbers = Vec::from_iter(constants.iter().map_while(|one| one.integer()));
        let [height, width, terms, is_bf16, form, left, left_rows, right, right_rows] = numbers[..]
        else {
            return None;
        };
        let factor = |order, rows| {
            if order == 0 {
                Factor::Registers
            } else {
                Factor::Tile { rows, is_transposed: order == 2 }
            }
        };
        let element = if is_bf16 == 0 { "f16" } else { "bf16" };
        Some(Self {
            height,
            width,
            terms,
            element,
            adds: form != 0,
            lags: form == 2,
            left: factor(left, left_rows),
            right: factor(right, right_rows),
        })
    }

    /// How many sums a thread has.
    fn sums(&self) -> u64 {
        self.height / BAND * self.width / 2
    }

    /// How many registers of a left factor a thread has.
    fn pairs(&self) -> u64 {
        if matches!(self.left, Factor::Registers) { self.height / BAND * self.terms / 4 } else { 0 }
    }

    /// Lists the operands that hold so many of a band's sums, from this column on.
    fn sums_at(&self, band: u64, column: u64, count: u64) -> String {
        operands((band * self.width + column) / 2, count)
    }

    /// Lists the operands that hold a square of a left factor in registers.
    fn pairs_at(&self, band: u64, term: u64) -> String {
        operands(self.sums() + (band * self.terms + term) / 4, 4)
    }

    fn steps(&self) -> impl Iterator<Item = u64> {
        (0..self.terms).step_by(STEP as usize)
    }

    /// Starts a wgmma for each band at each step, and then waits.
    fn for_warpgroup(&self) -> String {
        let mut ptx = "
            .reg .pred yes, no;
            .reg .b64 left_square, right_square;
            setp.eq.u32 yes, 0, 0;
            setp.ne.u32 no, 0, 0;
            bfe.u32 left, left, 4, 14;
            bfe.u32 right, right, 4, 14;
            wgmma.fence.sync.aligned;\n"
            .to_owned();
        let Self { width, element, left, right, .. } = self;
        for term in self.steps() {
            ptx += &right.describe("right", 0, term);
            for band in 0..self.height / BAND {
                ptx += &left.describe("left", band * BAND, term);
                let (of_left, left_order) = match left {
                    Factor::Registers => {
                        (format!("{{{}}}", self.pairs_at(band, term)), String::new())
                    }
                    Factor::Tile { .. } => {
                        ("left_square".into(), format!("{}, ", u8::from(left.is_transposed())))
                    }
                };
                let (sums, adds) = (
                    self.sums_at(band, 0, width / 2),
                    if self.adds || term > 0 { "yes" } else { "no" },
                );
                ptx += &format!(
                    "wgmma.mma_async.sync.aligned.m64n{width}k16.f32.{element}.{element} {{{sums}}}, {of_left}, right_square, \
                     {adds}, 1, 1, {left_order}{};\n",
                    u8::from(right.is_transposed())
                );
            }
        }
        format!(
            "{ptx}wgmma.commit_group.sync.aligned;\nwgmma.wait_group.sync.aligned {};",
            u8::from(self.lags)
        )
    }

    /// At each step, loads the warp's left squares, and then multiplies them by each right square in turn.
    fn for_warp(&self) -> String {
        let (bands, element) = (self.height / BAND, self.element);
        let mut ptx = format!(
            ".reg .b32 a<{}>, b<4>;\n.reg .f32 zero;\nmov.f32 zero, 0f00000000;\n",
            4 * bands
        );
        for term in self.steps() {
            let mut lefts = Vec::new();
            for band in 0..bands {
                if matches!(self.left, Factor::Registers) {
                    lefts.push(self.pairs_at(band, term));
                } else {
                    let registers = list((0..4).map(|index| format!("a{}", 4 * band + index)));
                    ptx += &self.left.load("left", &registers, band * BAND, term);
                    lefts.push(registers);
                }
            }
            for column in (0..self.width).step_by(STEP as usize) {
                ptx += &self.right.load("right", "b0, b1, b2, b3", column, term);
                for (column, right) in [(column, "b0, b1"), (column + 8, "b2, b3")] {
                    for (band, left) in (0..).zip(&lefts) {
                        let sums = self.sums_at(band, column, 4);
                        let earlier =
                            if self.adds || term > 0 { &sums } else { "zero, zero, zero, zero" };
                        ptx += &format!(
                            "mma.sync.aligned.m16n8k16.row.col.f32.{element}.{element}.f32 {{{sums}}}, {{{left}}}, {{{right}}}, {{{earlier}}};\n"
                        );
                    }
                }
            }
        }
        ptx
    }
}

fn operands(first: u64, count: u64) -> String {
    list((first..first + count).map(|number| format!("${number}")))
}
