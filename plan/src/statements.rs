//! Finds the user's decisions in a graph where the compiler has added branches of its own.
//!
//! gfortran turns `w = a + b` into a dozen blocks that allocate and loop, and GCC makes `a && b`
//! two branches at one level and one at the next. So *a statement decides only by where it goes
//! next*: its pieces become one node, and the branches between them are recorded nowhere.
//!
//! ```text
//! if (maxval(w) > 2) cycle     [scan <-> compare -> test] -> next iteration
//!                                                     '----> next statement
//! ```
//!
//! A piece joins a statement when it has the statement's key, and all ways to it come from there.

use rustc_hash::FxHashMap;

/// A line and a column.
pub type Position = (u32, u32);

/// How a piece may be grouped. `K` is equal for the code of one statement of the source.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role<K> {
    /// It has no code, and only leads on.
    Empty,
    /// The map must show whether it ran.
    Starts(Option<K>),
    /// It may be more of the statement before. With no key, any statement will do.
    Continues(Option<K>),
    /// Nothing may follow it in its node: it returns, may throw, or returns twice.
    Ends,
    /// It is a node by itself. A reader takes a call just before a rethrow never to return.
    Rethrows,
    /// It is one statement with the piece that has this number, however control gets there.
    With(u32),
}

/// Straight-line code. The function starts at piece 0.
#[derive(Clone, Debug)]
pub struct Piece<K> {
    pub role: Role<K>,
    /// Of its first and its last code.
    pub span: Option<[Position; 2]>,
    pub successors: Vec<u32>,
    /// Where an exception from it lands.
    pub landing: Option<u32>,
}

/// One statement, and those that always follow it and nothing else.
#[derive(Debug, Default, PartialEq)]
pub struct Group {
    /// The first is where it is entered, and the visible calls are in the order of the pieces.
    pub pieces: Vec<u32>,
    /// In the order of the source, starting after the decision, whichever way it is tested.
    pub choices: Vec<Choice>,
    pub landing: Option<u32>,
}

#[derive(Debug, PartialEq)]
pub struct Choice {
    pub to: u32,
    /// Each is a piece, and an index into its successors.
    pub edges: Vec<(u32, usize)>,
}

/// The function starts at group 0.
pub fn group<K: Copy + PartialEq>(pieces: &[Piece<K>]) -> Vec<Group> {
    let graph = Graph::new(pieces);
    let owners = graph.owners();
    let mut groups = Vec::from_iter(pieces.iter().map(|_| Group::default()));
    for &piece in &graph.order {
        groups[owners[piece as usize] as usize].pieces.push(piece);
    }
    for (head, group) in (0..).zip(&mut groups) {
        group.pieces.sort_by_key(|&piece| piece != head);
        group.choices = graph.choices(head, &group.pieces, &owners);
        group.landing = group.pieces.first().and_then(|_| graph.at(head).landing);
    }
    graph.sort_choices(&mut groups);
    graph.join_chains(&mut groups);
    renumber(groups)
}

/// The pieces that can run, with the empty ones passed over.
struct Graph<'a, K> {
    pieces: &'a [Piece<K>],
    successors: Vec<Vec<u32>>,
    /// In reverse postorder.
    order: Vec<u32>,
}

impl<'a, K: Copy + PartialEq> Graph<'a, K> {
    fn new(pieces: &'a [Piece<K>]) -> Self {
        let onward = |piece: &Piece<K>| match piece.successors[..] {
            [next] if piece.role == Role::Empty => Some(next),
            _ => None,
        };
        // An empty loop has no end to find.
        let past_empty = |&first: &u32| {
            let way = std::iter::successors(Some(first), |&at| onward(&pieces[at as usize]));
            way.take(pieces.len()).last().unwrap_or(first)
        };
        let successors = pieces.iter().map(|it| it.successors.iter().map(past_empty));
        let successors: Vec<Vec<_>> = successors.map(Iterator::collect).collect();
        let with_landing =
            |(to, piece): (&Vec<u32>, &Piece<K>)| to.iter().copied().chain(piece.landing).collect();
        let edges = Vec::from_iter(successors.iter().zip(pieces).map(with_landing));
        Self {
            pieces,
            order: provscope_trace::map::reverse_postorder(&edges, &[0]),
            successors,
        }
    }

    fn at(&self, piece: u32) -> &'a Piece<K> {
        &self.pieces[piece as usize]
    }

    /// The first piece of each piece's statement. It assumes that a loop lies within one statement,
    /// and starts again whenever a back edge shows that it does not.
    fn owners(&self) -> Vec<u32> {
        let mut sources = vec![Vec::new(); self.pieces.len()];
        let mut is_head = vec![false; self.pieces.len()];
        is_head[0] = true;
        for &piece in &self.order {
            let targets = &self.successors[piece as usize];
            (targets.iter()).for_each(|&to| sources[to as usize].push(piece));
            (self.at(piece).landing.iter()).for_each(|&pad| is_head[pad as usize] = true);
        }
        loop {
            let mut owners = vec![None; self.pieces.len()];
            let common = |owners: &[Option<u32>], piece: u32| {
                let mut known =
                    (sources[piece as usize].iter()).flat_map(|&it| owners[it as usize]);
                known.next().filter(|&first| known.all(|it| it == first))
            };
            for &piece in &self.order {
                owners[piece as usize] = Some(match self.at(piece).role {
                    Role::With(head) => head,
                    _ if is_head[piece as usize] => piece,
                    _ => (common(&owners, piece).filter(|&head| self.continues(head, piece)))
                        .unwrap_or(piece),
                });
            }
            let is_wrong = |&&piece: &&u32| {
                let owner = owners[piece as usize];
                let is_free = !matches!(self.at(piece).role, Role::With(_));
                is_free && owner != Some(piece) && common(&owners, piece) != owner
            };
            let wrong = Vec::from_iter(self.order.iter().filter(is_wrong));
            if wrong.is_empty() {
                return owners.into_iter().map(Option::unwrap_or_default).collect();
            }
            (wrong.into_iter()).for_each(|&piece| is_head[piece as usize] = true);
        }
    }

    fn continues(&self, head: u32, piece: u32) -> bool {
        match (self.at(head).role, self.at(piece).role) {
            (Role::Starts(open) | Role::Continues(open), Role::Continues(key)) => {
                key.is_none() || key == open
            }
            _ => false,
        }
    }

    fn choices(&self, head: u32, members: &[u32], owners: &[u32]) -> Vec<Choice> {
        let is_forced = matches!(self.at(head).role, Role::With(_));
        let (mut choices, mut numbers) = (Vec::new(), FxHashMap::default());
        for &piece in members {
            for (index, &target) in self.successors[piece as usize].iter().enumerate() {
                let to = owners[target as usize];
                if to != head || (target == head && !is_forced) {
                    let number = *numbers.entry(to).or_insert_with(|| {
                        let edges = Vec::new();
                        choices.push(Choice { to, edges });
                        choices.len() - 1
                    });
                    choices[number].edges.push((piece, index));
                }
            }
        }
        choices
    }

    /// Two choices may start at one place, with copies of a destructor. Then what follows decides.
    fn sort_choices(&self, groups: &mut [Group]) {
        const MOST_COMPARED: usize = 64;
        for head in 0..groups.len() {
            let here = self.pieces[head].span.map(|[_, last]| last);
            let onward = |&at: &u32| match groups[at as usize].choices[..] {
                [Choice { to, .. }] => Some(to),
                _ => None,
            };
            let places = |first: u32| {
                let way = std::iter::successors(Some(first), onward).take(MOST_COMPARED);
                let starts = way.filter_map(|at| Some(self.at(at).span?[0]));
                let mut places = Vec::from_iter(starts.map(|there| (Some(there) <= here, there)));
                places.dedup();
                places
            };
            let targets = groups[head].choices.iter().map(|it| it.to);
            let keys = FxHashMap::from_iter(targets.map(|to| (to, places(to))));
            groups[head].choices.sort_by_key(|choice| &keys[&choice.to]);
        }
    }

    /// Compilers join such blocks at some levels only.
    fn join_chains(&self, groups: &mut [Group]) {
        let mut arrivals = vec![0; groups.len()];
        arrivals[0] = 1;
        for group in groups.iter() {
            let targets = group.choices.iter().map(|choice| choice.to);
            (targets.chain(group.landing)).for_each(|to| arrivals[to as usize] += 1);
        }
        for head in self.order.iter().map(|&piece| piece as usize) {
            while let [Choice { to, .. }] = groups[head].choices[..]
                && arrivals[to as usize] == 1
                && self.at(to).role != Role::Rethrows
                && (groups[head].pieces.last()).is_some_and(|&it| self.at(it).role != Role::Ends)
            {
                let next = std::mem::take(&mut groups[to as usize]);
                groups[head].pieces.extend(next.pieces);
                (groups[head].choices, groups[head].landing) = (next.choices, next.landing);
            }
        }
    }
}

/// Drops the groups that have no pieces.
fn renumber(mut groups: Vec<Group>) -> Vec<Group> {
    let mut count = 0;
    let numbers = Vec::from_iter(groups.iter().map(|group| {
        count += u32::from(!group.pieces.is_empty());
        count - 1
    }));
    groups.retain(|group| !group.pieces.is_empty());
    for group in &mut groups {
        let targets = group.choices.iter_mut().map(|choice| &mut choice.to);
        (targets.chain(&mut group.landing)).for_each(|to| *to = numbers[*to as usize]);
    }
    groups
}
