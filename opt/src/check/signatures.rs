//! The types that each operation takes and gives.

use smallvec::SmallVec;

use crate::ir::Type::{self, Double, Float, Int, Long, Proof, Ref, Vector, Void};
use crate::ir::{
    Access, BinaryOp, Cond, Dispatch, Fault, Graph, Helper, Inst, Op, Test, UnaryOp, VectorOp,
    Width,
};

pub(super) fn check_signature(graph: &Graph, inst: &Inst) -> Result<(), String> {
    let types: SmallVec<[Type; 8]> = inst.args.iter().map(|&arg| graph[arg].ty).collect();
    let is_real = |&arg: &crate::ir::Temp| !matches!(graph[arg].op, Op::Virtual(_));
    if inst.args.iter().all(is_real)
        && types.iter().all(|ty| ty.is_value())
        && fits(graph, inst.op, &types, inst.ty)
    {
        return Ok(());
    }
    let types: Vec<_> = types.iter().map(Type::to_string).collect();
    Err(format!(
        "it cannot take ({}) and give {}",
        types.join(", "),
        inst.ty
    ))
}

fn fits(graph: &Graph, op: Op, args: &[Type], result: Type) -> bool {
    let is = |expected: &[Type], gives: Type| args == expected && result == gives;
    let is_number = |ty: Type| ty.is_integer() || ty.is_floating();
    match op {
        Op::Const(_) | Op::Object(_) | Op::Dead | Op::Virtual(_) => false,
        Op::Param(_) if graph.osr_bci.is_some() => args.is_empty() && result.is_value(),
        Op::Param(index) => args.is_empty() && graph.params.get(index as usize) == Some(&result),
        Op::Caught | Op::CurrentThread | Op::New(_) => is(&[], Ref),
        Op::LdVar(var) => is(&[], graph[var].ty),
        Op::StVar(var) => is(&[graph[var].ty], Void),
        Op::Unary(op) => matches!(*args, [ty] if unary_result(op, ty) == Some(result)),
        Op::Binary(op) if op.is_shift() => result.is_integer() && args == [result, Int],
        Op::Binary(BinaryOp::MulHigh) => is(&[Long, Long], Long),
        Op::Binary(
            BinaryOp::Add
            | BinaryOp::Sub
            | BinaryOp::Mul
            | BinaryOp::Div
            | BinaryOp::Rem
            | BinaryOp::Min
            | BinaryOp::Max,
        ) => is_number(result) && args == [result, result],
        Op::Binary(_) => result.is_integer() && args == [result, result],
        Op::MulAdd => result.is_floating() && args == [result; 3],
        Op::Convert => {
            matches!(*args, [from] if is_number(from) && is_number(result) && from != result)
        }
        Op::Reinterpret => {
            is(&[Int], Float) || is(&[Float], Int) || is(&[Long], Double) || is(&[Double], Long)
        }
        Op::Compare { .. } => matches!(*args, [a, b] if a == b && is_number(a) && result == Int),
        Op::Test(test) => asks(test, args) && result == Int,
        Op::Guard { test, .. } => asks(test, args) && result == Proof,
        Op::Branch(test) => asks(test, args) && result == Void,
        Op::Select(cond) => {
            matches!(result, Int | Long | Ref)
                && args.len() == 4
                && asks(Test::Compare(cond), &args[..2])
                && args[2..] == [result; 2]
        }
        Op::Vector(op, lanes) => fits_vector(op, lanes.width.ty(), args, result),
        Op::Box { field, .. } => field.width.ty().is_integer() && is(&[field.width.ty(), Ref], Ref),
        Op::Cast { .. } => is(&[Ref], Ref),
        Op::ClassOf | Op::Length => is(&[Ref], Int),
        Op::Mirror | Op::NewArray { .. } => is(&[Int], Ref),
        Op::Load(access) => addressed(access, args) == Some(&[]) && result == access.width.ty(),
        Op::Store { access, .. } => {
            addressed(access, args) == Some(&[access.width.ty()]) && result == Void
        }
        Op::CompareExchange(access) | Op::Exchange(access) | Op::FetchAdd(access) => {
            let values = &[result; 2][..1 + usize::from(matches!(op, Op::CompareExchange(_)))];
            matches!(access.width, Width::I32 | Width::I64 | Width::Ref)
                && result == access.width.ty()
                && addressed(access, args) == Some(values)
        }
        Op::LoadLanes { access, masked, .. } => {
            result == Vector && addressed(access, args).is_some_and(|rest| is_mask_if(masked, rest))
        }
        Op::StoreLanes { access, masked, .. } => {
            result == Void
                && matches!(addressed(access, args), Some([Vector, rest @ ..]) if is_mask_if(masked, rest))
        }
        Op::Gather { .. } => matches!((args, result), ([Ref, Vector, Vector | Long], Vector)),
        Op::Copy(_) => is(&[Ref, Int, Ref, Int, Int], Void),
        Op::Call { dispatch, .. } if dispatch != Dispatch::Direct && args.first() != Some(&Ref) => {
            false
        }
        Op::Call { .. } | Op::Leaf { .. } => {
            !args.contains(&Vector) && !matches!(result, Proof | Vector)
        }
        Op::Runtime(Helper::NewMultiArray(_)) => {
            !args.is_empty() && args.iter().all(|&ty| ty == Int) && result == Ref
        }
        Op::Runtime(Helper::NewException(fault)) => match fault {
            Fault::NullPointer | Fault::DivideByZero => is(&[], Ref),
            Fault::Bounds => is(&[Int, Int], Ref),
            Fault::ClassCast | Fault::ArrayStore => is(&[Ref], Ref),
            Fault::NegativeSize => is(&[Int], Ref),
        },
        Op::MonitorEnter | Op::MonitorExit | Op::CountType(_) | Op::Throw => is(&[Ref], Void),
        Op::Blackhole => result == Void,
        Op::Anchor => is(&[], Proof),
        Op::Switch(_) => is(&[Int], Void),
        Op::Return => is(&[graph.result], Void) || graph.result == Void && is(&[], Void),
        Op::Deoptimize(_) => is(&[], Void) || is(&[Ref], Void),
        Op::Runtime(Helper::Initialize(_))
        | Op::Fence { .. }
        | Op::Poll
        | Op::Tick(_)
        | Op::Count(_) => is(&[], Void),
        Op::LoopEntry | Op::Jump | Op::Try | Op::Unreachable => is(&[], Void),
    }
}

fn is_mask_if(masked: bool, args: &[Type]) -> bool {
    matches!((masked, args), (false, []) | (true, [Vector | Long]))
}

fn fits_vector(op: VectorOp, lane: Type, args: &[Type], result: Type) -> bool {
    use VectorOp::*;
    let is = |expected: &[Type], gives: Type| args == expected && result == gives;
    match op {
        Broadcast => is(&[lane], Vector),
        Series(_) => is(&[], Vector),
        Unary(_) | Convert(_) | SumOctets => is(&[Vector], Vector),
        Binary(op) if op.is_shift() => is(&[Vector, Int], Vector),
        Binary(_) | Shift(_) | Shuffle | DotPairs => is(&[Vector; 2], Vector),
        Mask(_) => is(&[Vector; 2], Vector) || is(&[Vector; 2], Long),
        Blend => is(&[Vector; 3], Vector) || is(&[Long, Vector, Vector], Vector),
        MulAdd => is(&[Vector; 3], Vector),
        Signs => is(&[Vector], Long),
        Reduce(_) => is(&[Vector], lane),
        Skew => is(&[Ref], Int),
    }
}

fn unary_result(op: UnaryOp, ty: Type) -> Option<Type> {
    use UnaryOp::*;
    match (op, ty) {
        (Neg | Abs, Int | Long | Float | Double) | (Sqrt | Floor | Ceil | Rint, Float | Double) => {
            Some(ty)
        }
        (ToByte | ToShort | ToChar, Int)
        | (LeadingZeros | TrailingZeros | BitCount, Int | Long) => Some(Int),
        (ReverseBytes, Int | Long) => Some(ty),
        _ => None,
    }
}

fn asks(test: Test, args: &[Type]) -> bool {
    match (test, args) {
        (Test::Compare(cond), [Ref, Ref]) => matches!(cond, Cond::Eq | Cond::Ne),
        (Test::Compare(_), &[a, b]) => a == b && a != Vector,
        (Test::Instance { .. }, [Ref]) | (Test::Storable, [Ref, Ref]) => true,
        _ => false,
    }
}

/// The operands after a well-formed address.
fn addressed(access: Access, args: &[Type]) -> Option<&[Type]> {
    match args {
        [Ref | Long, Int | Long, rest @ ..] if matches!(access.scale, 1 | 2 | 4 | 8) => Some(rest),
        _ => None,
    }
}
