"""Random programs in Rust whose values are of the library's types, and that have async fns."""
from dataclasses import replace
from functools import partial

import rust_library_types
import rust_programs
from harness import NEW_RUSTC
from model import MASK, Check, Value
from rust_programs import Function, Style

SHARE_OF_ASYNC = 0.25
SIZE_DIVISOR = 4  # the library's types are slow to compile

PRELUDE = rust_programs.PRELUDE + rust_library_types.PRELUDE + """
use std::{future::Future, pin::Pin, task::{Context, Poll, Wake}};
pub struct Pause(bool);
impl Future for Pause {
    type Output = ();
    fn poll(mut self: Pin<&mut Self>, _: &mut Context) -> Poll<()> {
        if std::mem::replace(&mut self.0, true) { Poll::Ready(()) } else { Poll::Pending }
    }
}
struct Idle;
impl Wake for Idle { fn wake(self: Arc<Self>) {} }
#[inline(never)] pub fn finish(mut task: Pin<&mut dyn Future<Output = ()>>) {
    let waker = Arc::new(Idle).into();
    while task.as_mut().poll(&mut Context::from_waker(&waker)).is_pending() {}
}
"""


class AsyncFunction(Function):
    """Its variables live across awaits, and `total` changes between them."""
    styles = [Style(1, "#[inline(never)] async fn", is_called=False)]

    # A statement, and what it makes of `total` and a word. Only some have a call beside them.
    STEPS = [
        ("opaque();", lambda total, word: total),
        ("Pause(false).await;", lambda total, word: total),
        ("1u8.sink();", lambda total, word: total),
        ("total.sink();", lambda total, word: total),
        ("total = WORD;", lambda total, word: word),
        ("total = total.wrapping_mul(3) ^ WORD;", lambda total, word: total * 3 ^ word),
        ("total = total.wrapping_add(7);", lambda total, word: total + 7),
    ]

    def write_steps(self, source):
        """Returns a point for each statement, with the truth of `total` before it."""
        first = self.words()
        source.add(f"    let mut total = {first.text};", "    Pause(false).await;")
        truth, moments = first.value, []

        for text, operation in [*self.rng.choices(self.STEPS, k=8), self.STEPS[0]]:
            words = self.words()
            point = source.add(f"    {text.replace('WORD', words.text)}")
            moments.append((point, truth))
            truth = partial(after_step, operation, truth, words)
        return moments

    def write(self, source):
        self.result = None
        visible = list(self.parameters)
        source.add("", self.opening())
        for i in range(self.rng.randint(0, 3)):
            visible.append(self.local(f"l{i}", visible))
            source.add(f"    let l{i}: {visible[-1].type.name} = {visible[-1].expression};")

        moments = self.write_steps(source)
        source.add("    Pause(false).await;", "    total.sink();",
                   *(f"    {variable.uses}" for variable in visible if variable.uses), "}")

        every_total = tuple(truth for _, truth in moments)
        checks = [Check("local", point, "total", [Value("total", truth, other_moments=every_total)],
                        self.turns) for point, truth in moments]
        values = [variable.value(self.turns) for variable in visible]
        return [*checks, Check("local", moments[-1][0], "$vars", values, self.turns)]

    def call(self, arguments):
        return f"finish(Box::pin({self.name}({arguments})).as_mut())"


def after_step(operation, before, words, turn):
    return operation(before(turn), words.value(turn)) & MASK


def any_function(rng, *arguments):
    return (AsyncFunction if rng.random() < SHARE_OF_ASYNC else Function)(rng, *arguments)


def generate(rng, size, is_new):
    types = rust_library_types.LibraryTypes(rng, is_new)
    program = rust_programs.write_program(rng, size // SIZE_DIVISOR, types, PRELUDE, any_function)
    return replace(program, options=["--rich"])


def toolchain(name, compiler, is_new):
    return replace(rust_programs.toolchain(f"{name} library", compiler, is_new),
                   generate=partial(generate, is_new=is_new))


TOOLCHAINS = [toolchain("Rust 1.63", "/usr/bin/rustc", is_new=False),
              toolchain("new Rust", NEW_RUSTC, is_new=True)]
