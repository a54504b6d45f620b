from huggingface_hub.utils import parse_hf_uri


def fails():
    parse_hf_uri("hf://datasets/reviews@main/README.md")


def fixed():
    parse_hf_uri("hf://datasets/acme/reviews@main/README.md")
