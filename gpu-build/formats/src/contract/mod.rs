//! Reads the text of a contract, such as `x[n], y[n] % 16; n % 4 == 0; threads = n / 4`.

mod formula;
mod reader;

use model::contract::{Contract, Extra, Formula, Node, Operator, Pointer, Span};
use model::error::Result;
use model::text::is_identifier;
use model::types::Scalar;

use reader::{Mistake, Reader};

/// A longer text is refused. It also limits how deep a formula can be.
const MAX_BYTES: usize = 4096;
const CLAUSES: &str = "`threads`, `grid`, `block`, `cluster`, `shared` and `index`";

/// It checks the form alone. The names are compared with the kernel's later.
pub fn parse(kernel: &str, text: &str) -> Result<Contract> {
    let mut contract = Contract { kernel: kernel.trim().to_owned(), ..Contract::default() };
    if text.len() > MAX_BYTES {
        return Err(contract.error(&format!("it is longer than {MAX_BYTES} bytes")));
    }
    contract.text = text.to_owned();
    match read_all(&mut Reader::new(text), &mut contract) {
        Ok(()) => Ok(contract),
        Err(Mistake { span, problem }) => Err(contract.mistake(span, &problem)),
    }
}

fn read_all(reader: &mut Reader, contract: &mut Contract) -> Result<(), Mistake> {
    let mut settings = Vec::new();
    while !reader.peek().is_empty() {
        read_item(reader, contract, &mut settings)?;
        if !reader.peek().is_empty() && !reader.eat(",") && !reader.eat(";") {
            return Err(reader.unexpected("`,` or `;`"));
        }
    }
    let span_of = |name| settings.iter().find(|(known, _)| *known == name).map(|(_, span)| *span);
    match (span_of("threads"), span_of("grid"), contract.block.get(1)) {
        (None, None, _) => Err(Mistake::new(
            reader.next_span(),
            "it must fix the launch. Add `threads = n`, or `grid = …; block = …`",
        )),
        (Some(_), Some(grid), _) => Err(Mistake::new(grid, "`threads` has already given the grid")),
        (Some(_), _, Some(second)) => Err(Mistake::new(
            second.span,
            "`threads` counts along one axis. For such a block, give a `grid`",
        )),
        _ => Ok(()),
    }
}

/// `settings` has the launch's clauses that have been read.
fn read_item<'a>(
    reader: &mut Reader<'a>,
    contract: &mut Contract,
    settings: &mut Vec<(&'a str, Span)>,
) -> Result<(), Mistake> {
    let mut ahead = reader.clone();
    let span = ahead.next_span();
    let name = ahead.take();
    let is_alone = matches!(ahead.peek(), "" | "," | ";");
    let follower = if is_identifier(name) { ahead.take() } else { "" };
    if follower == "[" || (follower == "=" && ahead.eat("null")) {
        *reader = ahead;
        if contract.pointers.iter().any(|known| known.name == name) {
            return Err(Mistake::new(span, format!("`{name}` is stated twice")));
        }
        let null =
            Pointer { name: name.to_owned(), span, extent: None, alignment: 1, is_optional: false };
        contract.pointers.push(if follower == "[" { read_buffer(reader, null)? } else { null });
    } else if follower == "=" {
        *reader = ahead;
        if settings.iter().any(|(known, _)| *known == name) {
            return Err(Mistake::new(span, format!("`{name}` is stated twice")));
        }
        settings.push((name, span));
        read_setting(reader, name, span, contract)?;
    } else if follower == ":" {
        *reader = ahead;
        if contract.extras.iter().any(|known| known.name == name) {
            return Err(Mistake::new(span, format!("`{name}` is stated twice")));
        }
        contract.extras.push(Extra { name: name.to_owned(), span, ty: read_integer_type(reader)? });
    } else if name == "cooperative" && is_alone {
        contract.is_cooperative = reader.eat(name);
    } else {
        add_condition(formula::condition(reader)?, &mut contract.conditions);
    }
    Ok(())
}

/// Reads what follows the `[` of `x[n]? % 16`.
fn read_buffer(reader: &mut Reader, mut pointer: Pointer) -> Result<Pointer, Mistake> {
    pointer.extent = Some(formula::number(reader)?);
    reader.expect("]")?;
    pointer.is_optional = reader.eat("?");
    if reader.eat("%") {
        let span = reader.next_span();
        let bytes = reader.take().parse().ok().filter(|bytes: &u32| bytes.is_power_of_two());
        pointer.alignment =
            bytes.ok_or(Mistake::new(span, "an alignment is a power of two, in bytes"))?;
    }
    pointer.span[1] = reader.position();
    Ok(pointer)
}

/// Reads what follows the `=`.
fn read_setting(
    reader: &mut Reader,
    name: &str,
    span: Span,
    contract: &mut Contract,
) -> Result<(), Mistake> {
    match name {
        "threads" => contract.threads = Some(formula::number(reader)?),
        "shared" => contract.shared_bytes = Some(formula::number(reader)?),
        "grid" => contract.grid = read_shape(reader)?,
        "block" => contract.block = read_shape(reader)?,
        "cluster" => contract.cluster = read_shape(reader)?,
        "index" => contract.index = Some(read_integer_type(reader)?),
        _ => {
            let problem =
                format!("`=` sets {CLAUSES}, or makes a pointer `null`. A condition has `==`");
            return Err(Mistake::new(span, problem));
        }
    }
    Ok(())
}

fn read_integer_type(reader: &mut Reader) -> Result<Scalar, Mistake> {
    let span = reader.next_span();
    match reader.take() {
        "i32" => Ok(Scalar::Int(4)),
        "u32" => Ok(Scalar::Uint(4)),
        "i64" => Ok(Scalar::Int(8)),
        "u64" => Ok(Scalar::Uint(8)),
        "usize" => Ok(Scalar::Usize),
        _ => Err(Mistake::new(span, "the type is `i32`, `u32`, `i64`, `u64` or `usize`")),
    }
}

/// Reads one size, or a list of up to three in parentheses.
fn read_shape(reader: &mut Reader) -> Result<Vec<Formula>, Mistake> {
    let mut ahead = reader.clone();
    let is_list = ahead.eat("(") && formula::number(&mut ahead).is_ok() && ahead.peek() == ",";
    if !is_list {
        return Ok(vec![formula::number(reader)?]);
    }
    reader.expect("(")?;
    let mut sizes = vec![formula::number(reader)?];
    while sizes.len() < 3 && reader.eat(",") {
        sizes.push(formula::number(reader)?);
    }
    reader.expect(")")?;
    Ok(sizes)
}

/// Each side of an `&&` becomes a condition of its own, so that a breach names the one that failed.
fn add_condition(formula: Formula, conditions: &mut Vec<Formula>) {
    match formula.node {
        Node::Binary { operator: Operator::And, operands } => {
            (*operands).into_iter().for_each(|operand| add_condition(operand, conditions));
        }
        _ => conditions.push(formula),
    }
}
