//! Makes copies and fills move as many bytes at once as their alignment allows. For NVIDIA, LLVM moves single bytes.

use std::fmt::Write;

use super::super::insert::{Helpers, Inserter};
use super::super::target_module::TargetModule;
use super::super::value::Value;

const WIDEST: u64 = 16;
/// A copy of up to so many words has no loop, and its loads all come before its stores.
const MOST_WORDS: u64 = 16;

pub(super) fn widen(module: &TargetModule) -> Result<(), String> {
    let (inserter, mut helpers) = (Inserter::new(module), Helpers::default());
    for function in Value::functions_of(module) {
        let name = function.name();
        let Some(kind @ ("memcpy" | "memmove" | "memset")) =
            name.strip_prefix("llvm.").and_then(|rest| rest.split('.').next())
        else {
            continue;
        };
        for call in function.calls() {
            let [to, from, len, is_volatile, _] = call.operands()[..] else { continue };
            let is_fill = kind == "memset";
            let align = call
                .argument_alignment(0)
                .min(if is_fill { WIDEST } else { call.argument_alignment(1) })
                .min(WIDEST);
            let copy = Copy { to: to.type_text(), from: from.type_text(), is_fill, align };
            let body = match len.integer() {
                _ if is_volatile.integer() != Some(0) || len.type_text() != "i64" => continue,
                Some(bytes) if bytes / align <= MOST_WORDS => copy.in_one_go(bytes),
                // Its sides may overlap.
                _ if kind == "memmove" => continue,
                _ => copy.in_loops(),
            };
            let text = format!(
                "({} %to, {} %from, i64 %len) alwaysinline {{\nstart:\n{}{body}ret void\n}}",
                copy.to,
                copy.from,
                copy.fill_words()
            );
            inserter.replace_with_call(
                call,
                &helpers.define("copy", "void", text),
                &[to, from, len],
            );
        }
    }
    if helpers.text.is_empty() { Ok(()) } else { module.link_text_as_library(&helpers.text) }
}

/// Writes the IR for one copy or fill.
struct Copy {
    /// The types of its arguments. A fill's source is a byte.
    to: String,
    from: String,
    is_fill: bool,
    /// What both addresses are known to be a multiple of.
    align: u64,
}

fn word_type(width: u64) -> String {
    if width > 4 { format!("<{} x i32>", width / 4) } else { format!("i{}", 8 * width) }
}

impl Copy {
    /// Defines a fill's word of each width.
    fn fill_words(&self) -> String {
        let word = |width| {
            format!(
                "%bytes{width} = shufflevector <1 x i8> %byte, <1 x i8> poison, <{width} x i32> zeroinitializer\n\
                 %fill{width} = bitcast <{width} x i8> %bytes{width} to {}\n",
                word_type(width)
            )
        };
        if self.is_fill {
            "%byte = bitcast i8 %from to <1 x i8>\n".to_owned()
                + &[1, 2, 4, 8, 16].map(word).concat()
        } else {
            String::new()
        }
    }

    /// Gives the lines that load a word, and those that store it. `id` makes their names unique.
    fn word(&self, id: usize, width: u64, offset: &str) -> (String, String) {
        let (Self { to, from, .. }, ty) = (self, word_type(width));
        let load = format!(
            "%source{id} = getelementptr i8, {from} %from, i64 {offset}\n%word{id} = load {ty}, {from} %source{id}, align {width}\n"
        );
        let (load, word) = if self.is_fill {
            (String::new(), format!("%fill{width}"))
        } else {
            (load, format!("%word{id}"))
        };
        (
            load,
            format!(
                "%target{id} = getelementptr i8, {to} %to, i64 {offset}\nstore {ty} {word}, {to} %target{id}, align {width}\n"
            ),
        )
    }

    fn in_one_go(&self, bytes: u64) -> String {
        let (mut loads, mut stores, mut offset) = (String::new(), String::new(), 0);
        while offset < bytes {
            let width = self.align.min(1 << (bytes - offset).ilog2());
            let (load, store) = self.word(offset as usize, width, &offset.to_string());
            (loads, stores, offset) = (loads + &load, stores + &store, offset + width);
        }
        loads + &stores
    }

    /// Has a loop for the widest words, if the addresses turn out to allow them, and then loops for the rest.
    fn in_loops(&self) -> String {
        let other = if self.is_fill {
            "or i64 0, 0".to_owned()
        } else {
            format!("ptrtoint {} %from to i64", self.from)
        };
        let unknown_bits = WIDEST - self.align;
        let mut text = format!(
            "%first = ptrtoint {} %to to i64\n%second = {other}\n%both = or i64 %first, %second\n\
             %rest = and i64 %both, {unknown_bits}\n%is_aligned = icmp eq i64 %rest, 0\n\
             %wide_len = select i1 %is_aligned, i64 %len, i64 0\n%end0 = or i64 0, 0\nbr label %done0\ndone0:\n",
            self.to
        );
        let mut widths = vec![WIDEST, self.align, 1];
        widths.dedup();
        for (before, width) in widths.into_iter().enumerate() {
            let (id, len) = (before + 1, if before == 0 { "%wide_len" } else { "%len" });
            let (load, store) = self.word(id, width, &format!("%at{id}"));
            let _ = write!(
                text,
                "%end{id} = and i64 {len}, -{width}\n%has_work{id} = icmp ult i64 %end{before}, %end{id}\n\
                 br i1 %has_work{id}, label %loop{id}, label %done{id}\n\
                 loop{id}:\n%at{id} = phi i64 [%end{before}, %done{before}], [%next{id}, %loop{id}]\n{load}{store}\
                 %next{id} = add nuw i64 %at{id}, {width}\n%goes_on{id} = icmp ult i64 %next{id}, %end{id}\n\
                 br i1 %goes_on{id}, label %loop{id}, label %done{id}\ndone{id}:\n"
            );
        }
        text
    }
}
