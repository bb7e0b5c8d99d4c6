//! The parser: operations and constants.

use super::lex::{Cursor, Parsed};
use super::parse::Parser;
use super::vectors::{parse_lanes, parse_vector_op};
use crate::ir::{Access, Alias, Dispatch, Helper, Op, SwitchCase, Temp, Test, Type, Width};
use crate::vm::ObjectId;

/// The operations that are spelt as one word.
const PLAIN_OPS: &[Op] = &[
    Op::Caught,
    Op::CurrentThread,
    Op::Convert,
    Op::Reinterpret,
    Op::MulAdd,
    Op::ClassOf,
    Op::Mirror,
    Op::Length,
    Op::Fence { full: false },
    Op::MonitorEnter,
    Op::MonitorExit,
    Op::Poll,
    Op::Blackhole,
    Op::Anchor,
    Op::LoopEntry,
    Op::Jump,
    Op::Try,
    Op::Return,
    Op::Throw,
    Op::Unreachable,
];

fn literal(text: &str) -> Option<(Type, i64)> {
    let number =
        Some(text).filter(|text| text.starts_with(|c: char| c.is_ascii_digit() || c == '-'));
    Some(match text {
        "null" => (Type::Ref, 0),
        "zeros" => (Type::Vector, 0),
        _ if let Some(digits) = number?.strip_suffix('L') => (Type::Long, digits.parse().ok()?),
        _ if let Some(digits) = text.strip_suffix('f') => {
            (Type::Float, digits.parse::<f32>().ok()?.to_bits().into())
        }
        _ if let Some(digits) = text.strip_suffix('d') => {
            (Type::Double, digits.parse::<f64>().ok()?.to_bits() as i64)
        }
        _ => (Type::Int, text.parse::<i32>().ok()?.into()),
    })
}

impl Parser<'_> {
    pub(super) fn constant(&mut self, line: &mut Cursor) -> Parsed<Option<Temp>> {
        if line.eat("_") {
            return Ok(Some(self.graph.dead()));
        }
        if let Some((ty, bits)) = line.accept(literal) {
            return Ok(Some(self.graph.constant(ty, bits)));
        }
        let Some(kind) = line.accept(|word| {
            ["float", "double", "object", "virtual"]
                .into_iter()
                .find(|&kind| kind == word)
        }) else {
            return Ok(None);
        };
        line.expect("(")?;
        let constant = match kind {
            "float" => self.graph.constant(Type::Float, line.parse("its bits")?),
            "double" => self.graph.constant(Type::Double, line.parse("its bits")?),
            "object" => self.graph.object(ObjectId(line.parse("a number")?)),
            _ => self
                .graph
                .intern(Op::Virtual(line.parse("a number")?), Type::Ref),
        };
        line.expect(")")?;
        Ok(Some(constant))
    }

    pub(super) fn op(&mut self, line: &mut Cursor) -> Parsed<Op> {
        if line.eat("ldvar") {
            return Ok(Op::LdVar(self.var(line)?));
        }
        if line.eat("stvar") {
            let var = self.var(line)?;
            return line.expect("=").map(|()| Op::StVar(var));
        }
        if line.look(1) != "[" {
            return line.take("an operation", |word| {
                let plain = PLAIN_OPS.iter().copied().find(|op| op.mnemonic() == word);
                plain
                    .or(word.parse().ok().map(Op::Unary))
                    .or(word.parse().ok().map(Op::Binary))
            });
        }
        let unknown = line.expected("an operation that has details in brackets");
        let word = line.take("an operation", Some)?;
        line.expect("[")?;
        let op = self.detailed_op(word, line)?.ok_or(unknown)?;
        line.expect("]")?;
        Ok(op)
    }

    fn detailed_op(&mut self, word: &str, line: &mut Cursor) -> Parsed<Option<Op>> {
        Ok(Some(match word {
            "param" => Op::Param(line.parse("a number")?),
            "tick" => Op::Tick(line.parse("an address")?),
            "count" => Op::Count(line.parse("an address")?),
            "counttype" => Op::CountType(line.parse("an address")?),
            "compare" => Op::Compare {
                nan: line.take("-1, 0 or 1", |text| {
                    text.parse().ok().filter(|nan| (-1..=1).contains(nan))
                })?,
            },
            "test" => Op::Test(self.test(line)?),
            "branch" => Op::Branch(self.test(line)?),
            "select" => Op::Select(line.parse("a relation")?),
            "vector" => parse_vector_op(line)?,
            "cast" => Op::Cast {
                class: self.class(line)?,
                exact: line.eat("exact"),
            },
            "load" => Op::Load(self.access(line)?),
            "store" => Op::Store {
                access: self.access(line)?,
                mark: line.eat("mark"),
            },
            "loadlanes" => Op::LoadLanes {
                access: self.access(line)?,
                lanes: line.expect("as").and_then(|()| parse_lanes(line))?,
                masked: line.eat("masked"),
            },
            "storelanes" => Op::StoreLanes {
                access: self.access(line)?,
                lanes: line.expect("as").and_then(|()| parse_lanes(line))?,
                masked: line.eat("masked"),
            },
            "gather" => Op::Gather {
                access: self.access(line)?,
                lanes: line.expect("as").and_then(|()| parse_lanes(line))?,
            },
            "compareexchange" => Op::CompareExchange(self.access(line)?),
            "exchange" => Op::Exchange(self.access(line)?),
            "fetchadd" => Op::FetchAdd(self.access(line)?),
            "fence" => line.expect("full").map(|()| Op::Fence { full: true })?,
            "copy" => Op::Copy(line.parse("a width")?),
            "new" => Op::New(self.class(line)?),
            "box" => Op::Box {
                class: self.class(line)?,
                field: self.access(line)?,
            },
            "newarray" => Op::NewArray {
                class: self.class(line)?,
                element: line.parse("a width")?,
            },
            "call" => {
                let method = self.method(line)?;
                let dynamic = line
                    .option("virtual")?
                    .map(Dispatch::Virtual)
                    .or(line.option("interface")?.map(Dispatch::Interface));
                Op::Call {
                    method,
                    dispatch: dynamic.unwrap_or(Dispatch::Direct),
                }
            }
            "runtime" if line.eat("initialize") => {
                Op::Runtime(Helper::Initialize(self.class(line)?))
            }
            "runtime" if line.eat("multiarray") => {
                Op::Runtime(Helper::NewMultiArray(self.class(line)?))
            }
            "runtime" if line.eat("exception") => {
                Op::Runtime(Helper::NewException(line.parse("a kind of fault")?))
            }
            "runtime" => return Err(line.expected("`initialize`, `multiarray` or `exception`")),
            "leaf" => Op::Leaf {
                function: line.parse("a number")?,
                reach: line.parse("`pure`, `reads` or `writes`")?,
            },
            "guard" => {
                let (expect, test) = (!line.eat("not"), self.test(line)?);
                line.expect("else")?;
                Op::Guard {
                    test,
                    expect,
                    reason: line.parse("a reason")?,
                }
            }
            "switch" => {
                let cases = line.list(|line| {
                    let key = line.parse("a key")?;
                    line.expect(":")?;
                    Ok(SwitchCase {
                        key,
                        successor: line.parse("the index of a successor")?,
                    })
                })?;
                Op::Switch(self.graph.switches.push(cases))
            }
            "deoptimize" => Op::Deoptimize(line.parse("a reason")?),
            _ => return Ok(None),
        }))
    }

    fn test(&mut self, line: &mut Cursor) -> Parsed<Test> {
        if line.eat("instance") {
            return Ok(Test::Instance {
                class: self.class(line)?,
                null: line.eat("or_null"),
            });
        }
        if line.eat("storable") {
            return Ok(Test::Storable);
        }
        Ok(Test::Compare(
            line.parse("a relation, `instance` or `storable`")?,
        ))
    }

    fn access(&mut self, line: &mut Cursor) -> Parsed<Access> {
        let width: Width = line.parse("a width")?;
        let malformed = line.expected("\"Class.field\", `element`, `immutable`, `native` or `raw`");
        let mut field = None;
        let mut alias = Alias::Raw;
        if line.eat("element") {
            alias = Alias::Element(line.accept(|text| text.parse().ok()).unwrap_or(width));
        } else if line.eat("immutable") {
            alias = Alias::Immutable;
        } else if line.eat("native") {
            alias = Alias::Native;
        } else if !line.eat("raw") {
            field = Some(line.string("a field").map_err(|_| malformed.clone())?);
        }
        let (scale, offset) = (
            line.option("scale")?.unwrap_or(1),
            line.option("offset")?.unwrap_or(0),
        );
        if let Some(field) = field {
            alias = Alias::Field(
                self.vm
                    .field_named(&field, width, offset)
                    .ok_or(malformed)?,
            );
        }
        Ok(Access {
            width,
            scale,
            volatile: line.eat("volatile"),
            offset,
            alias,
        })
    }
}
