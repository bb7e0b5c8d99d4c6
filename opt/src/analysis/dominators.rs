//! Dominators.
//!
//! In a reducible graph, a block's immediate dominator is the common ancestor of its forward
//! predecessors. So the tree can grow leaf by leaf while a graph is being built or folded, which is
//! how the translator and the simplifier use it. Irreducible graphs go to `petgraph`.

use petgraph::algo::dominators::simple_fast;
use petgraph::graph::{DiGraph, NodeIndex};

use super::{Groups, Order};
use crate::ir::{Block, Graph, Id, Table};

#[derive(Clone, Copy)]
struct Node {
    parent: Block,
    /// An ancestor chosen as in a skew-binary list, which makes every search logarithmic.
    leap: Block,
    depth: u32,
}

/// A dominator tree to which leaves can be added.
#[derive(Default)]
pub struct DominatorTree {
    nodes: Table<Block, Option<Node>>,
    /// The blocks from the root to a recent leaf, by depth. Most queries start on it or near it.
    path: Vec<Block>,
}

/// A new leaf farther than this from the path leaves it as it is.
const LONGEST_DETOUR: usize = 32;

impl DominatorTree {
    fn node(&self, block: Block) -> Node {
        self.nodes[block].expect("the block is in the tree")
    }

    /// Adds a leaf, or with no parent the root.
    pub fn add(&mut self, block: Block, parent: Option<Block>) {
        let mut node = Node {
            parent: block,
            leap: block,
            depth: 0,
        };
        if let Some(parent) = parent {
            let above = self.node(parent);
            let first = self.node(above.leap);
            let second = self.node(first.leap);
            let doubles = above.depth - first.depth == first.depth - second.depth;
            let leap = if doubles { first.leap } else { parent };
            node = Node {
                parent,
                leap,
                depth: above.depth + 1,
            };
        }
        if self.nodes.entry(block).replace(node).is_some() {
            self.path.clear();
        }
        self.move_path_to(block);
    }

    fn is_on_path(&self, block: Block) -> bool {
        self.path.get(self.depth(block) as usize) == Some(&block)
    }

    fn move_path_to(&mut self, leaf: Block) {
        let upward = std::iter::successors(Some(leaf), |&block| self.parent(block));
        let off_path = upward.take_while(|&block| !self.is_on_path(block));
        let detour = off_path.take(LONGEST_DETOUR).count();
        if detour < LONGEST_DETOUR {
            let length = self.depth(leaf) as usize + 1;
            self.path.resize(length, leaf);
            let mut block = leaf;
            for depth in (length - detour..length).rev() {
                self.path[depth] = block;
                block = self.node(block).parent;
            }
        }
    }

    pub fn contains(&self, block: Block) -> bool {
        matches!(self.nodes.get(block), Some(Some(_)))
    }

    pub fn depth(&self, block: Block) -> u32 {
        self.node(block).depth
    }

    /// The immediate dominator, which the root does not have.
    pub fn parent(&self, block: Block) -> Option<Block> {
        Some(self.node(block).parent).filter(|&parent| parent != block)
    }

    fn ancestor(&self, mut block: Block, depth: u32) -> Block {
        loop {
            let node = self.node(block);
            if node.depth <= depth {
                return block;
            }
            if self.is_on_path(block) {
                return self.path[depth as usize];
            }
            block = if self.depth(node.leap) >= depth {
                node.leap
            } else {
                node.parent
            };
        }
    }

    /// Whether every path to `below` passes `above`. A block dominates itself.
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        above == below || self.ancestor(below, self.depth(above)) == above
    }

    /// The nearest block that dominates both.
    pub fn common(&self, a: Block, b: Block) -> Block {
        let (mut a, mut b) = (
            self.ancestor(a, self.depth(b)),
            self.ancestor(b, self.depth(a)),
        );
        while a != b {
            let (left, right) = (self.node(a), self.node(b));
            (a, b) = if left.leap == right.leap {
                (left.parent, right.parent)
            } else {
                (left.leap, right.leap)
            };
        }
        a
    }

    /// The nearest dominator of those of `blocks` that are in the tree.
    pub fn common_of(&self, blocks: impl IntoIterator<Item = Block>) -> Option<Block> {
        let present = blocks.into_iter().filter(|&block| self.contains(block));
        present.reduce(|a, b| self.common(a, b))
    }
}

/// The dominators of a whole graph's reachable blocks.
pub struct Dominators {
    pub tree: DominatorTree,
    pub children: Groups<Block, Block>,
}

impl Dominators {
    pub fn new(graph: &Graph, order: &Order) -> Self {
        let tree = reducible_tree(graph, order).unwrap_or_else(|| general_tree(graph, order));
        let edge = |&block: &Block| Some((tree.parent(block)?, block));
        let edges: Vec<_> = order.blocks.iter().filter_map(edge).collect();
        let children = Groups::new(graph.blocks.len(), &edges);
        Dominators { tree, children }
    }
}

impl std::ops::Deref for Dominators {
    type Target = DominatorTree;

    fn deref(&self) -> &DominatorTree {
        &self.tree
    }
}

fn reducible_tree(graph: &Graph, order: &Order) -> Option<DominatorTree> {
    let mut tree = DominatorTree {
        nodes: graph.blocks.side(None),
        path: Vec::new(),
    };
    for &block in &order.blocks {
        tree.add(block, tree.common_of(graph[block].preds.iter().copied()));
        let mut heads = graph
            .successors(block)
            .filter(|&to| order.is_retreating(block, to));
        if !heads.all(|head| tree.dominates(head, block)) {
            return None;
        }
    }
    Some(tree)
}

fn general_tree(graph: &Graph, order: &Order) -> DominatorTree {
    let node = |block: Block| NodeIndex::new(block.index());
    let edges = order.blocks.iter().flat_map(|&block| {
        graph
            .successors(block)
            .map(move |to| (node(block), node(to)))
    });
    let found = simple_fast(&DiGraph::<(), ()>::from_edges(edges), node(graph.entry()));
    let mut tree = DominatorTree::default();
    for &block in &order.blocks {
        let parent = found.immediate_dominator(node(block));
        tree.add(block, parent.map(|parent| Block::new(parent.index())));
    }
    tree
}
