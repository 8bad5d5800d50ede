//! Reads a contract's formulas, which have the operators of C.

use model::contract::Operator::{self, *};
use model::contract::{Formula, Node};
use model::text::is_identifier;

use super::reader::{Mistake, Reader};

/// A formula with more operators and parentheses is refused, which also limits its depth.
const MAX_PARTS: usize = 64;
/// Each sign with its operator and its precedence. A higher one binds more tightly.
const OPERATORS: [(&str, Operator, u8); 13] = [
    ("||", Or, 0),
    ("&&", And, 1),
    ("==", Equal, 2),
    ("!=", NotEqual, 2),
    ("<", Less, 2),
    ("<=", AtMost, 2),
    (">", Greater, 2),
    (">=", AtLeast, 2),
    ("+", Add, 3),
    ("-", Subtract, 3),
    ("*", Multiply, 4),
    ("/", Divide, 4),
    ("%", Remainder, 4),
];
const FUNCTIONS: [(&str, Operator); 3] = [("cdiv", DivideUp), ("min", Min), ("max", Max)];

/// Reads a formula that is a number.
pub(super) fn number(reader: &mut Reader) -> Result<Formula, Mistake> {
    as_number(Parser { reader, room: MAX_PARTS }.binary(0)?)
}

/// Reads a formula that is true or false.
pub(super) fn condition(reader: &mut Reader) -> Result<Formula, Mistake> {
    as_condition(Parser { reader, room: MAX_PARTS }.binary(0)?)
}

fn is_condition(formula: &Formula) -> bool {
    matches!(formula.node, Node::Binary { operator, .. } if operator.is_comparison() || matches!(operator, And | Or))
}

fn as_number(formula: Formula) -> Result<Formula, Mistake> {
    let problem = "a number must come here, and this is a condition. Join conditions with `&&`";
    if is_condition(&formula) { Err(Mistake::new(formula.span, problem)) } else { Ok(formula) }
}

fn as_condition(formula: Formula) -> Result<Formula, Mistake> {
    let problem = "this is no condition, as `k % 8 == 0` is, and no extent, as `x[n]` is";
    if is_condition(&formula) { Ok(formula) } else { Err(Mistake::new(formula.span, problem)) }
}

struct Parser<'a, 'b> {
    reader: &'a mut Reader<'b>,
    room: usize,
}

impl Parser<'_, '_> {
    /// Reads operands that are joined by operators of at least this precedence.
    fn binary(&mut self, lowest: u8) -> Result<Formula, Mistake> {
        let mut left = self.operand()?;
        while let Some(&(_, operator, precedence)) = OPERATORS
            .iter()
            .find(|(sign, _, precedence)| *sign == self.reader.peek() && *precedence >= lowest)
        {
            self.reader.take();
            let right = self.binary(precedence + 1)?;
            left = self.join(left.span[0], operator, [left, right])?;
        }
        Ok(left)
    }

    fn join(
        &self,
        start: usize,
        operator: Operator,
        [left, right]: [Formula; 2],
    ) -> Result<Formula, Mistake> {
        let check = if matches!(operator, And | Or) { as_condition } else { as_number };
        if matches!(operator, Divide | Remainder | DivideUp)
            && matches!(right.node, Node::Number(0))
        {
            return Err(Mistake::new(right.span, "this divides by zero"));
        }
        let node = Node::Binary { operator, operands: Box::new([check(left)?, check(right)?]) };
        Ok(Formula { span: [start, self.reader.position()], node })
    }

    fn operand(&mut self) -> Result<Formula, Mistake> {
        let span @ [start, _] = self.reader.next_span();
        let too_long = || Mistake::new(span, format!("a formula may have up to {MAX_PARTS} parts"));
        self.room = self.room.checked_sub(1).ok_or_else(too_long)?;
        let expected = self.reader.unexpected("a number or a name");
        let node = match self.reader.take() {
            "(" => {
                let inner = self.binary(0)?;
                self.reader.expect(")")?;
                inner.node
            }
            "-" => {
                let operands = [Formula { span, node: Node::Number(0) }, self.operand()?];
                return self.join(start, Subtract, operands);
            }
            digits if digits.starts_with(|c: char| c.is_ascii_digit()) => {
                let number = digits.replace('_', "").parse::<i64>();
                let problem = "a number is decimal, and below 2^63";
                Node::Number(number.map_err(|_| Mistake::new(span, problem))?.into())
            }
            name if !is_identifier(name) => return Err(expected),
            name if !self.reader.eat("(") => Node::Name(name.to_owned()),
            "sizeof" => {
                if !is_identifier(self.reader.peek()) {
                    return Err(self.reader.unexpected("a parameter's name"));
                }
                let name = self.reader.take().to_owned();
                self.reader.expect(")")?;
                Node::SizeOf(name)
            }
            name => {
                let found = FUNCTIONS.iter().find(|(known, _)| *known == name);
                let problem = "the functions are `cdiv`, `min`, `max` and `sizeof`";
                let &(_, operator) = found.ok_or(Mistake::new(span, problem))?;
                let left = self.binary(0)?;
                self.reader.expect(",")?;
                let right = self.binary(0)?;
                self.reader.expect(")")?;
                return self.join(start, operator, [left, right]);
            }
        };
        Ok(Formula { span: [start, self.reader.position()], node })
    }
}
