"""Random values of the types of Rust's standard library, in the manner of rust_types.py."""
import errno
from dataclasses import dataclass

from rust_types import (LONGEST_SEQUENCE, TEXTS, Array, Bool, Integer, Pointer, Sequence, Text,
                        Types)

KEYS_APART = 5
KINDS = ["NotFound", "TimedOut", "InvalidData"]

PRELUDE = f"""
pub use std::{{cell::*, collections::*, ffi::*, io, path::*, rc::Rc, sync::atomic::*, sync::*}};
pub use std::time::Duration;
pub static KINDS: [io::ErrorKind; {len(KINDS)}] =
    [{", ".join(f"io::ErrorKind::{kind}" for kind in KINDS)}];

/// With this a key is its own hash, so small keys are in a known order.
#[derive(Default)] pub struct Identity(u8);
impl std::hash::Hasher for Identity {{
    fn write(&mut self, bytes: &[u8]) {{ self.0 = bytes[0] }}
    fn finish(&self) -> u64 {{ self.0 as u64 }}
}}
pub type Plain = std::hash::BuildHasherDefault<Identity>;

#[inline(never)] pub fn keyed<T, M: Extend<(u8, T)>>(mut map: M, values: Vec<T>) -> M {{
    map.extend(values.into_iter().enumerate().map(|(i, x)| (i as u8 * {KEYS_APART}, x)).rev());
    map
}}
#[inline(never)] pub fn counted<S: Extend<u8>>(mut set: S, count: u64) -> S {{
    set.extend((0..count as u8).rev());
    set
}}
#[inline(never)] pub fn wrapped<T>(values: Vec<T>) -> VecDeque<T> {{
    let mut deque = VecDeque::with_capacity(3);
    for value in values.into_iter().rev() {{ deque.push_front(value) }}
    if let Some(last) = deque.pop_back() {{ deque.push_back(last) }}
    deque
}}

sink!([T: Sink + ?Sized] Rc<T>, Arc<T> => |it| (**it).sink());
sink!([T: Sink + ?Sized] Mutex<T> => |it| it.lock().unwrap().sink());
sink!([T: Sink] RwLock<T> => |it| it.read().unwrap().sink());
sink!([T: Sink + ?Sized] RefCell<T> => |it| it.borrow().sink());
sink!([T: Sink] Cell<T> => |it| unsafe {{ (*it.as_ptr()).sink() }});
sink!([] AtomicBool, AtomicU8, AtomicI8, AtomicU16, AtomicI16, AtomicU32, AtomicI32, AtomicU64,
      AtomicI64 => |it| it.load(Ordering::Relaxed).sink());
sink!([T: Sink] VecDeque<T>, BTreeSet<T>, HashSet<T, Plain> => |it| for x in it {{ x.sink() }});
sink!([T: Sink] BTreeMap<u8, T>, HashMap<u8, T, Plain> => |it| for x in it {{ x.sink() }});
sink!([] Path, PathBuf, OsStr, OsString =>
      |it| std::os::unix::ffi::OsStrExt::as_bytes(AsRef::<OsStr>::as_ref(it)).sink());
sink!([] CStr, CString => |it| it.to_bytes_with_nul().sink());
sink!([] Duration => |it| it.as_nanos().sink());
sink!([] io::Error => |it| {{ it.raw_os_error().sink(); (it.kind() as u8).sink() }});
"""


class Wrapper(Pointer):
    """Here a name may have a T of its own, so a form has _ in its place."""
    FORMS = {f"{name}<_>": f"{name}::new(X)"
             for name in ("Rc", "Arc", "Mutex", "RwLock", "RefCell", "Cell")}

    @property
    def name(self):
        return self.form.replace("_", self.target.name)


class Collection(Sequence):
    FORMS = {"VecDeque<T>": "wrapped(X)", "Arc<[T]>": "Arc::<[_]>::from(X)",
             "Rc<[T]>": "Rc::<[_]>::from(X)"}


@dataclass
class Map:
    is_hashed: bool
    value: object

    @property
    def name(self):
        return (f"HashMap<u8, {self.value.name}, Plain>" if self.is_hashed
                else f"BTreeMap<u8, {self.value.name}>")

    def make(self, words):
        empty = "with_capacity_and_hasher(14, Plain::default())" if self.is_hashed else "new()"
        return f"keyed(<{self.name}>::{empty}, {Sequence('Vec<T>', self.value).make(words)})"

    def truth(self, words, turn):
        values = Array(self.value, words.value(turn) % (LONGEST_SEQUENCE + 1)).truth(words, turn)
        return [{"key": i * KEYS_APART, "value": value} for i, value in enumerate(values)]


@dataclass
class Set:
    """It has enough elements for a tree of several nodes."""
    LONGEST = 40
    is_hashed: bool

    @property
    def name(self):
        return "HashSet<u8, Plain>" if self.is_hashed else "BTreeSet<u8>"

    def make(self, words):
        return f"counted(<{self.name}>::default(), {words.text} % {self.LONGEST})"

    def truth(self, words, turn):
        return list(range(words.value(turn) % self.LONGEST))


@dataclass
class Atomic:
    held: object

    @property
    def name(self):
        return f"Atomic{self.held.name.capitalize()}"

    def make(self, words):
        return f"{self.name}::new({self.held.make(words)})"

    def truth(self, words, turn):
        return self.held.truth(words, turn)


class LibraryText(Text):
    FORMS = {"Rc<str>": "Rc::<str>::from(X)", "Arc<str>": "Arc::<str>::from(X)",
             "&'static Path": "Path::new(X)", "PathBuf": "PathBuf::from(X)",
             "&'static OsStr": "OsStr::new(X)", "OsString": "OsString::from(X)",
             "CString": "CString::new(X).unwrap()",
             "Box<CStr>": "CString::new(X).unwrap().into_boxed_c_str()"}

    def make(self, words):
        return self.FORMS[self.name].replace("X", f"TEXTS[({words.text} % {len(TEXTS)}) as usize]")


class Duration:
    name = "Duration"

    def make(self, words):
        return f"Duration::new({words.text} % 1000 + 1, {words.after(1).text} as u16 as u32)"

    def truth(self, words, turn):
        seconds, nanoseconds = words.value(turn) % 1000 + 1, words.after(1).value(turn) & 0xffff
        return f"{seconds}.{nanoseconds:09}".rstrip("0").rstrip(".") + "s"


class IoError:
    name = "io::Error"
    CODES = 10

    def make(self, words):
        choice = words.after(1).text
        return (f"same::<io::Error>(if {words.text} % 2 == 0 "
                f"{{ io::Error::from_raw_os_error(({choice} % {self.CODES} + 1) as i32) }} "
                f"else {{ KINDS[({choice} % {len(KINDS)}) as usize].into() }})")

    def truth(self, words, turn):
        choice = words.after(1).value(turn)
        if words.value(turn) % 2 == 0:
            return {"os": errno.errorcode[choice % self.CODES + 1]}
        return {"kind": KINDS[choice % len(KINDS)]}


@dataclass
class TraitObject:
    """One of several types, each of which is a number or is defined by the program."""
    FORMS = {"Box<dyn Sink>": "Box::new(X)", "Arc<dyn Sink>": "Arc::new(X)",
             "&'static dyn Sink": "Box::leak(Box::new(X))",
             "Rc<RefCell<dyn Sink>>": "Rc::new(RefCell::new(X))",
             "Arc<Mutex<dyn Sink>>": "Arc::new(Mutex::new(X))"}
    name: str
    implementors: tuple

    def make(self, words):
        first, second = (
            f"same::<{self.name}>({self.FORMS[self.name].replace('X', one.make(words.after(1)))})"
            for one in self.implementors)
        return f"(if {words.text} % 2 == 0 {{ {first} }} else {{ {second} }})"

    def truth(self, words, turn):
        chosen = self.implementors[words.value(turn) % 2]
        name = chosen.name if chosen.name.islower() else f"part::{chosen.name}"
        return {"type": name, "value": chosen.truth(words.after(1), turn)}


class LibraryTypes(Types):
    """Half of the types that it makes up are the library's, at any depth."""

    def leaf(self):
        if self.rng.random() < 0.5:
            return super().leaf()
        return self.choose({
            self.atomic: 2, Duration: 1, IoError: 1.5, lambda: Set(self.rng.random() < 0.5): 1.5,
            lambda: LibraryText(self.rng.choice(list(LibraryText.FORMS))): 3,
        })()

    def any(self, depth=2):
        if depth == 0 or self.rng.random() < 0.6:
            return super().any(depth)
        return self.choose({self.wrapper: 4, self.collection: 2, self.map: 2,
                            self.trait_object: 2})(depth - 1)

    def atomic(self):
        integer = Integer(self.rng.choice([8, 16, 32, 64]), self.rng.random() < 0.5)
        return Atomic(Bool() if self.rng.random() < 0.2 else integer)

    def wrapper(self, depth):
        return Wrapper(self.rng.choice(list(Wrapper.FORMS)), self.any(depth))

    def collection(self, depth):
        return Collection(self.rng.choice(list(Collection.FORMS)), self.any(depth))

    def map(self, depth):
        return Map(self.rng.random() < 0.5, self.any(depth))

    def trait_object(self, depth):
        implementors = (self.rng.choice([self.struct, self.enum])(depth), self.number())
        return TraitObject(self.rng.choice(list(TraitObject.FORMS)), implementors)
