//! Asks NVIDIA's management library, from a child process, so that it cannot take the caller down.

mod answers;
mod ffi;
mod query;

use std::path::Path;
use std::time::{Duration, Instant};

pub(crate) use self::answers::{Answers, Failure, Gpu, Identity, Mig, NvLink, Remote, Status};
use self::ffi::Presence;
use self::query::{Message, Request};
use crate::sys::child::{self, Ending, Inherited};

/// The loader's own search comes first. WSL2 keeps the library off that path in some images.
const LIBRARIES: [&str; 2] = ["libnvidia-ml.so.1", "/usr/lib/wsl/lib/libnvidia-ml.so.1"];

/// How much to ask. Links take some fifty calls a GPU, which `list` does not need.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Detail {
    Devices,
    Links,
}

/// Gathers what the library says. A GPU on which it hangs or crashes is passed over in a new child.
pub(super) fn ask(library: Option<&Path>, detail: Detail, timeout: Duration) -> Answers {
    // Starting a child is a quarter of the time of `topo` on a machine that has no use for one.
    let present = |path| Some((path, ffi::presence(path))).filter(|(_, presence)| *presence != Presence::Missing);
    let found = match library {
        Some(path) => Some((path, ffi::presence(path))),
        None => LIBRARIES.into_iter().map(Path::new).find_map(present),
    };
    let Some((library, presence)) = found else {
        return Answers { failure: Some(Failure::NotInstalled), ..Answers::default() };
    };
    let inherited = if presence == Presence::Loaded { Inherited::Keep } else { Inherited::Close };
    let mut answers = Answers::default();
    let mut patience = timeout;
    let mut hangs = 0;
    loop {
        let started = Instant::now();
        let request = Request { library, detail, done: &answers.gpus };
        let (messages, failure) = match child::run(patience, inherited, |send| query::run(&request, send)) {
            Ok((messages, Ending::Finished)) => (messages, None),
            Ok((messages, Ending::Hung)) => (messages, Some(Failure::Hung { seconds: patience.as_secs_f32() })),
            Ok((messages, Ending::Crashed(signal))) => (messages, Some(Failure::Crashed { signal })),
            Err(error) => (Vec::new(), Some(Failure::NoChild(error.to_string()))),
        };
        let known_before = answers.gpus.len();
        messages.into_iter().for_each(|message| take(&mut answers, message));
        let Some(failure) = failure else { return answers };

        if matches!(failure, Failure::Hung { .. }) {
            // The library has shown how long it needs to start, so a second hang is seen sooner.
            patience = timeout.min(started.elapsed().saturating_sub(patience) + timeout / 4);
            hangs += 1;
        }
        let Some(culprit) = answers.gpus.iter_mut().skip(known_before).next_back() else {
            answers.failure = Some(failure);
            return answers;
        };
        culprit.failure = Some(failure.clone());
        if answers.count == u32::try_from(answers.gpus.len()).ok() {
            return answers;
        }
        // Two hangs mean that the driver is stuck, not one GPU.
        if hangs == 2 {
            answers.failure = Some(failure);
            return answers;
        }
    }
}

fn take(answers: &mut Answers, message: Message) {
    match message {
        Message::Failed(failure) => answers.failure = Some(failure),
        Message::Started { driver_version, cuda_version, count } => {
            answers.driver_version = driver_version;
            answers.cuda_version = cuda_version;
            answers.count = Some(count);
        }
        Message::Gpu(gpu) => {
            answers.gpus.pop_if(|last| last.index == gpu.index);
            answers.gpus.push(*gpu);
        }
    }
}
