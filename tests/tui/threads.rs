//! A rank whose threads logged their calls in another order than the outline's.

use provscope_trace::calls::{Call, Function};
use provscope_trace::map::{Callee, Exit};
use provscope_trace::token;

use crate::synthetic::{block, function, function_id, module, write_rank};
use crate::viewer::Viewer;

#[test]
fn calls_that_were_logged_backwards_are_drawn() {
    let blocks = vec![block(1, &[const { Callee::Indirect }; 3], Exit::Return)];
    let (module, mut tokens) = (module(vec![function("main", blocks, &[])]), Vec::new());
    token::push(&mut tokens, token::ENTRY, function_id(&module, 0));
    for shift in [2, -2, -2_i64] {
        token::push(&mut tokens, token::CALL_SHIFT, shift as u64);
        token::push(
            &mut tokens,
            token::MPI_CALL,
            Function::Barrier.code().into(),
        );
        tokens.push(token::RETURNED);
    }
    let run = tempfile::tempdir().unwrap();
    let calls = [(); 3].map(|()| Call::new(Function::Barrier));
    write_rank(run.path(), &module, [0, 1], &tokens, 1 << 18, calls);
    let mut viewer = Viewer::new([(); 2].map(|()| run.path().to_owned()));
    viewer.keys("2gljl").shows("MPI_Barrier");
}
