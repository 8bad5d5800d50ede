//! Reads AMD's pseudocode, as far as arithmetic needs it. It panics at anything else.

use std::rc::Rc;

/// From the loosest to the tightest.
const OPERATORS: [&[&str]; 11] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!=", "<>"],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/"],
    &["**"],
];

/// An expression or a statement.
#[derive(Debug)]
pub enum Node {
    Word(String),
    /// A value seen as a type, as in `S0.u32`.
    Typed(Box<Node>, String),
    /// A value, and the highest and the lowest of some of its bits. One index stands for both.
    Bits(Box<Node>, Vec<Node>),
    /// An operator, a function or a conversion such as `32'U`. `{` joins values, and `?` chooses one.
    Apply(String, Vec<Node>),
    Lambda(Vec<String>, Rc<Node>),
    Assign(Box<Node>, Box<Node>),
    /// A name for an array of bytes.
    Bytes(String),
    For(String, Box<[Node; 3]>),
    Block(Vec<Node>),
    Return(Box<Node>),
}

pub fn parse(text: &str) -> Node {
    let code = Vec::from_iter(text.lines().map(|line| line.split("//").next().unwrap())).join(" ");
    let mut tokens = Vec::new();
    let mut rest = code.trim();
    while !rest.is_empty() {
        let is_number = rest.starts_with(|c: char| c.is_ascii_digit());
        let word = rest
            .find(|c: char| !(c.is_alphanumeric() || "_'".contains(c) || c == '.' && is_number));
        let is_pair = OPERATORS
            .concat()
            .iter()
            .chain(&["+=", "-="])
            .any(|one| one.len() == 2 && rest.starts_with(one));
        let (token, after) =
            rest.split_at(word.unwrap_or(rest.len()).max(1 + usize::from(is_pair)));
        tokens.insert(0, token);
        rest = after.trim_start();
    }
    let mut parser = Parser(tokens);
    let block = parser.block();
    assert_eq!(parser.0, [""; 0], "in {text}");
    block
}

/// The tokens that are left, last first.
struct Parser<'a>(Vec<&'a str>);

impl<'a> Parser<'a> {
    fn next(&mut self) -> &'a str {
        self.0.pop().unwrap()
    }

    fn eat(&mut self, wanted: &[&str]) -> Option<&'a str> {
        self.0.pop_if(|token| wanted.contains(token))
    }

    /// An expression, and then this token.
    fn until(&mut self, end: &str) -> Node {
        let node = self.expression();
        assert_eq!(self.next(), end);
        node
    }

    fn list(&mut self, end: &str) -> Vec<Node> {
        let mut items = vec![self.expression()];
        while self.eat(&[",", ":"]).is_some() {
            items.push(self.expression());
        }
        assert_eq!(self.next(), end);
        items
    }

    fn block(&mut self) -> Node {
        let mut statements = Vec::new();
        while self
            .0
            .last()
            .is_some_and(|token| !["elsif", "else", "endif", "endfor", ")"].contains(token))
        {
            statements.push(self.statement());
            self.eat(&[";"]);
        }
        Node::Block(statements)
    }

    fn statement(&mut self) -> Node {
        match self.eat(&["if", "for", "declare", "return"]) {
            Some("if") => self.branches(),
            Some("for") => {
                let (name, _) = (self.next(), self.next());
                let parts = [self.until(":"), self.until("do"), self.block()];
                self.next();
                Node::For(name.into(), parts.into())
            }
            Some("declare") => match (self.next(), self.next(), self.expression()) {
                (name, _, Node::Bits(..)) => Node::Bytes(name.into()),
                _ => Node::Block(Vec::new()),
            },
            Some(_) => Node::Return(self.expression().into()),
            None => {
                let start = self.0.clone();
                let place = self.expression();
                let value = match self.eat(&["=", "+=", "-="]) {
                    None => return place,
                    Some("=") => self.expression(),
                    Some(other) => Node::Apply(
                        other[..1].into(),
                        vec![Parser(start).expression(), self.expression()],
                    ),
                };
                Node::Assign(place.into(), value.into())
            }
        }
    }

    fn branches(&mut self) -> Node {
        let (condition, body) = (self.until("then"), self.block());
        let otherwise = match self.next() {
            "elsif" => self.branches(),
            "else" => (self.block(), self.next()).0,
            _ => Node::Block(Vec::new()),
        };
        Node::Apply("?".into(), vec![condition, body, otherwise])
    }

    fn expression(&mut self) -> Node {
        let first = self.operation(0);
        match self.eat(&["?"]) {
            Some(choice) => {
                Node::Apply(choice.into(), vec![first, self.until(":"), self.expression()])
            }
            None => first,
        }
    }

    fn operation(&mut self, level: usize) -> Node {
        let Some(operators) = OPERATORS.get(level) else { return self.operand() };
        let mut left = self.operation(level + 1);
        while let Some(operator) = self.eat(operators) {
            left = Node::Apply(operator.into(), vec![left, self.operation(level + 1)]);
        }
        left
    }

    fn operand(&mut self) -> Node {
        let mut node = match self.next() {
            sign @ ("-" | "+" | "!" | "~") => {
                return Node::Apply(sign.into(), vec![self.operand()]);
            }
            "(" => self.until(")"),
            "{" => Node::Apply("{".into(), self.list("}")),
            "lambda" => {
                let names =
                    std::iter::from_fn(|| (self.next() != ")").then(|| self.next().to_owned()))
                        .collect();
                Node::Lambda(names, (self.next(), self.block(), self.next()).1.into())
            }
            name if self.eat(&["("]).is_some() => Node::Apply(name.into(), self.list(")")),
            word => Node::Word(word.into()),
        };
        while let Some(suffix) = self.eat(&[".", "["]) {
            node = match suffix {
                "." => Node::Typed(node.into(), self.next().into()),
                _ => Node::Bits(node.into(), self.list("]")),
            };
        }
        node
    }
}
