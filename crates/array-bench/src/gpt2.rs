//! Greedy decoding with GPT-2, beside transformers on PyTorch.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::iter::zip;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::OnceLock;

use lanework::Device;
use lanework_gpt2::{Conversation, DEFAULT_MODEL, Model, folder_of};
use lanework_workloads::JobResult as Result;
use lanework_workloads::harness::{installation, timed, turn};
use serde_json::Value;

use crate::case::{Case, Peer, Turn};

pub const CASES: &[Case] = &[Case {
    name: "gpt2",
    ours,
    peer,
}];

/// "My grandmother grew up in a small town where", and how transformers goes on from it.
const PROMPT: [u32; 9] = [3666, 18410, 6348, 510, 287, 257, 1402, 3240, 810];
const CONTINUATION: [u32; 32] = [
    673, 373, 257, 4701, 13, 1375, 373, 257, 4701, 11, 290, 673, 373, 257, 4701, 13, 1375, 373,
    257, 4701, 13, 1375, 373, 257, 4701, 13, 1375, 373, 257, 4701, 13, 1375,
];

/// The most that a logit may differ from the peer's.
const TOLERANCE: f32 = 1e-3;

/// Ours at each of those tokens, from one pass over all and from decoding, for the peer to be compared with.
static LOGITS: OnceLock<[Vec<f32>; 2]> = OnceLock::new();

fn ours(device: &Device) -> Result<Turn> {
    let model = plain(folder_of(DEFAULT_MODEL).and_then(|folder| Model::load(&folder, device)))?;
    let logits = plain(all_logits(&model))?;
    LOGITS.get_or_init(|| logits);
    Ok(Box::new(move || {
        let mut ms = 0.0;
        let mut work = || {
            let mut conversation = plain(model.converse())?;
            plain(conversation.feed(&PROMPT[..PROMPT.len() - 1]))?
                .device()?
                .sync()?;
            let tokens;
            (tokens, ms) = timed(|| plain(decode(&mut conversation)))?;
            same_tokens(&tokens)
        };
        // The turn would time the prompt too.
        turn(&mut work, 1)?;
        Ok(ms)
    }))
}

fn decode(conversation: &mut Conversation<'_>) -> lanework_gpt2::Result<Vec<u32>> {
    let mut token = PROMPT[PROMPT.len() - 1];
    let next = |_| {
        token = conversation.next_logits(&[token])?.argmax(0)?.item()?;
        Ok(token)
    };
    (0..CONTINUATION.len()).map(next).collect()
}

fn all_logits(model: &Model) -> lanework_gpt2::Result<[Vec<f32>; 2]> {
    let tokens = [&PROMPT[..], &CONTINUATION].concat();
    let at_once = model.logits(&model.converse()?.feed(&tokens)?)?.to_vec()?;
    let (mut conversation, mut one_by_one) = (model.converse()?, Vec::new());
    for token in tokens {
        one_by_one.extend(conversation.next_logits(&[token])?.to_vec()?);
    }
    Ok([at_once, one_by_one])
}

fn same_tokens(tokens: &[u32]) -> Result<()> {
    match tokens == CONTINUATION {
        true => Ok(()),
        false => Err(format!("the tokens are {tokens:?}, not {CONTINUATION:?}").into()),
    }
}

fn peer() -> Result<Peer> {
    let logits_file = tempfile::NamedTempFile::new()?;
    let mut child = Command::new(installation("pytorch", "bin/python")?.join("bin/python"))
        .args(["-c", include_str!("gpt2.py")])
        .args([&*plain(folder_of(DEFAULT_MODEL))?, logits_file.path()])
        .arg(CONTINUATION.len().to_string())
        .args(PROMPT.map(|token| token.to_string()))
        .env(
            "OMP_NUM_THREADS",
            lanework_workloads::harness::cores().to_string(),
        )
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let answers = BufReader::new(child.stdout.take().expect("it is piped"));
    let mut python = Python { child, answers };
    let mut greeting = python.answer()?;
    same_tokens(&serde_json::from_value::<Vec<u32>>(
        greeting["tokens"].take(),
    )?)?;

    let bytes = fs::read(logits_file.path())?;
    let theirs = Vec::from_iter(bytes.as_chunks().0.iter().copied().map(f32::from_ne_bytes));
    let mut gap = 0_f32;
    for ours in LOGITS.get().expect("ours has run first") {
        let gaps = zip(ours, &theirs).map(|(ours, theirs)| (ours - theirs).abs());
        gap = gaps.chain([gap]).max_by(f32::total_cmp).unwrap_or(gap);
        if ours.len() != theirs.len() || gap.is_nan() || gap > TOLERANCE {
            return Err(format!(
                "our {} logits differ from the peer's {} by {gap}",
                ours.len(),
                theirs.len()
            )
            .into());
        }
    }
    Ok(Peer {
        description: format!(
            "{}; logits within {gap:.1e}",
            greeting["description"].as_str().unwrap_or_default()
        ),
        turn: Box::new(move || {
            writeln!(python.child.stdin.as_mut().expect("it is piped"))?;
            Ok(serde_json::from_value(python.answer()?)?)
        }),
    })
}

struct Python {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Python {
    fn answer(&mut self) -> Result<Value> {
        let mut line = String::new();
        match self.answers.read_line(&mut line)? {
            0 => Err(format!("Python ended with {}", self.child.wait()?).into()),
            _ => Ok(serde_json::from_str(&line)?),
        }
    }
}

impl Drop for Python {
    fn drop(&mut self) {
        // This closes its input, at the end of which it exits.
        self.child.wait().ok();
    }
}

/// The result with the benchmarks' type of error.
fn plain<T>(result: lanework_gpt2::Result<T>) -> Result<T> {
    result.map_err(|error| error as _)
}
