"""GPT-2 through transformers and PyTorch, as the peer of the case `gpt2`.

Usage: python gpt2.py FOLDER LOGITS_FILE COUNT TOKEN...
It writes the logits at each token of the prompt and of its greedy continuation to the file, as raw float32, and prints a line of
JSON. For each line that it then reads, it prints the milliseconds of decoding COUNT tokens after the prompt.
"""
import json
import sys
import time

import torch
import transformers


def decode(model: transformers.GPT2LMHeadModel, prompt: list[int], count: int) -> tuple[list[int], float]:
    """A bare loop over the key-value cache, which is quicker than `generate`. Only the last token of the prompt is timed."""
    cache = model(torch.tensor([prompt[:-1]]), use_cache=True).past_key_values
    token, tokens = torch.tensor([prompt[-1:]]), []
    start = time.perf_counter()
    for _ in range(count):
        output = model(token, past_key_values=cache, use_cache=True)
        cache, token = output.past_key_values, output.logits.argmax(-1)
        tokens.append(int(token))
    return tokens, (time.perf_counter() - start) * 1e3


def main(folder: str, logits_file: str, count: int, prompt: list[int]) -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model = transformers.GPT2LMHeadModel.from_pretrained(folder, dtype=torch.float32).eval()
    tokens, _ = decode(model, prompt, count)
    model(torch.tensor([prompt + tokens])).logits.numpy().tofile(logits_file)
    description = f"PyTorch {torch.__version__}, transformers {transformers.__version__}, {torch.get_num_threads()} threads"
    print(json.dumps({"description": description, "tokens": tokens}), flush=True)
    for _ in sys.stdin:
        _, ms = decode(model, prompt, count)
        # The threads spin for up to 0.2 s, which would take time from the next runner.
        time.sleep(0.3)
        print(ms, flush=True)


if __name__ == "__main__":
    with torch.inference_mode():
        main(sys.argv[1], sys.argv[2], int(sys.argv[3]), [int(token) for token in sys.argv[4:]])
