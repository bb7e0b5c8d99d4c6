//! Cuts a failing program down while it still fails.

use super::program::{Node, Op, Program, Type};

/// The smallest program found for which `fails` holds. Each step replaces a subtree by the
/// simplest node of its type, or by a part of itself.
pub fn shrink(mut program: Program, mut fails: impl FnMut(&Program) -> bool) -> Program {
    loop {
        let before = size(&program);
        for method in (0..program.methods.len()).rev() {
            shrink_at(&mut program, method, &mut Vec::new(), &mut fails);
        }
        if size(&program) == before {
            return program;
        }
    }
}

/// The number of nodes that do something.
pub fn size(program: &Program) -> usize {
    fn count(node: &Node) -> usize {
        usize::from(!matches!(node.op, Op::Simplest))
            + node.children.iter().map(count).sum::<usize>()
    }
    program
        .methods
        .iter()
        .map(|method| count(&method.body))
        .sum()
}

fn node_at<'p>(program: &'p mut Program, method: usize, path: &[usize]) -> &'p mut Node {
    let body = &mut program.methods[method].body;
    path.iter()
        .fold(body, |node, &child| &mut node.children[child])
}

fn shrink_at(
    program: &mut Program,
    method: usize,
    path: &mut Vec<usize>,
    fails: &mut impl FnMut(&Program) -> bool,
) {
    'smaller: loop {
        for candidate in candidates(node_at(program, method, path)) {
            let original = std::mem::replace(node_at(program, method, path), candidate);
            if fails(program) {
                continue 'smaller;
            }
            *node_at(program, method, path) = original;
        }
        break;
    }
    for child in 0..node_at(program, method, path).children.len() {
        path.push(child);
        shrink_at(program, method, path, fails);
        path.pop();
    }
}

fn candidates(node: &Node) -> Vec<Node> {
    if matches!(node.op, Op::Simplest) {
        return Vec::new();
    }
    let mut candidates = vec![Node::simplest(node.ty)];
    nearest_of_type(node, node.ty, &mut candidates);
    candidates
}

fn nearest_of_type(node: &Node, ty: Type, found: &mut Vec<Node>) {
    for child in &node.children {
        if child.ty != ty {
            nearest_of_type(child, ty, found);
        } else if !matches!(child.op, Op::Simplest) {
            found.push(child.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fuzz::generate::generate;

    fn has_tangle(node: &Node) -> bool {
        matches!(node.op, Op::Tangle) || node.children.iter().any(has_tangle)
    }

    #[test]
    fn only_what_the_failure_needs_is_left() {
        let fails = |program: &Program| program.methods.iter().any(|m| has_tangle(&m.body));
        let program = (0..).map(generate).find(fails).unwrap();
        assert!(size(&program) > 100);
        let shrunk = shrink(program, fails);
        assert!(fails(&shrunk));
        assert!(size(&shrunk) <= 3, "{}", size(&shrunk));
    }
}
