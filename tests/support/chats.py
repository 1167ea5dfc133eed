"""Seeded synthetic coding chats, for tests and benchmarks."""

import json
import random
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path

# Six requests, each with its reply: four on a CSV reader, then two on poetry.
CSV_CHAT = json.loads(Path(__file__).with_name("csv_chat.json").read_bytes())

THINGS = """invoice upload session thumbnail webhook playlist coupon shipment sensor ticket ledger
avatar calendar mailbox password inventory subtitle checkout firmware heatmap payroll recipe
roster voucher waveform itinerary glossary badge quota snapshot""".split()  # noqa: SIM905
JOBS = """parser cache exporter scheduler validator importer router throttle renderer encoder
indexer migration dashboard notifier archiver scanner merger sampler tracker resolver
""".split()  # noqa: SIM905
DETAILS = """timeout offset checksum locale cursor priority revision owner deadline currency
signature threshold capacity latitude comment version""".split()  # noqa: SIM905
VERBS = ["load", "check", "merge", "format", "store", "split", "count", "refresh"]

OPENINGS = [
    "Write a {topic} in {file}. Each {thing} has a {detail} and an id.",
    "New task: I need a {topic} for our service, in {file}.",
    "How do I build a {topic} that sorts every {thing} by its {detail}?",
]
FOLLOW_UPS = [
    "Also make the {topic} skip a {thing} that has no {detail}.",
    "It fails with KeyError: '{detail}' in {file}",
    "Can it log the {detail} of each {thing} too?",
    "Change that so the {job} takes the {detail} as an argument.",
    "go on",
]
RETURN = "Back to the {topic}: make it keep the {detail} of each {thing}."
CLOSINGS = ["That works, thanks!", "Perfect, thank you.", "Great, the tests pass now. Thanks."]


@dataclass(frozen=True)
class Topic:
    thing: str
    job: str

    def say(self, template, rng):
        return template.format(
            topic=f"{self.thing} {self.job}",
            file=f"{self.thing}_{self.job}.py",
            thing=self.thing,
            job=self.job,
            detail=rng.choice(DETAILS),
        )

    def function(self, rng):
        verb, detail, limit = rng.choice(VERBS), rng.choice(DETAILS), rng.randrange(10, 9999)
        thing, name = self.thing, f"{verb}_{self.thing}_{detail}"
        return (
            f"def {name}({self.job}, {thing}s, limit={limit}):\n"
            f"    found_{detail}s = []\n"
            f"    for {thing} in {self.job}.{verb}({thing}s[:limit]):\n"
            f'        if {thing}.get("{detail}", 0) > {limit // 3}:\n'
            f'            found_{detail}s.append({thing}["{detail}"])\n'
            f"    return sorted(found_{detail}s)[:{limit // 7}]"
        )

    def reply(self, rng):
        lead = self.say("I changed the {topic} so that it reads the {detail} first.", rng)
        code = "\n\n\n".join(self.function(rng) for _ in range(rng.randint(2, 4)))
        end = self.say("The {job} now handles a {thing} whose {detail} is missing.", rng)
        return f"{lead}\n\nIn `{self.thing}_{self.job}.py`:\n```python\n{code}\n```\n\n{end}"


def coding_chat(messages: int, seed: int = 0) -> list[dict]:
    """Tasks of two to seven exchanges. Some end with a closing word, and some are returned to."""
    turns = islice(_turns(random.Random(seed)), messages)
    return [
        {"role": "assistant" if index % 2 else "user", "content": text}
        for index, text in enumerate(turns)
    ]


def _turns(rng):
    things, jobs = rng.sample(THINGS, len(THINGS)), rng.sample(JOBS, len(JOBS))
    topics = (
        Topic(things[n % len(things)], jobs[(n + n // len(things)) % len(jobs)]) for n in count()
    )
    past = []
    while True:
        if len(past) > 2 and rng.random() < 0.2:
            topic, opening = rng.choice(past[-8:-1]), RETURN
        else:
            topic, opening = next(topics), rng.choice(OPENINGS)
        past.append(topic)
        for template in [opening, *rng.sample(FOLLOW_UPS, rng.randint(1, 5))]:
            yield topic.say(template, rng)
            yield topic.reply(rng)
        if rng.random() < 0.4:
            yield rng.choice(CLOSINGS)
            yield "You're welcome."


def with_hidden_lines(messages, per_task=3):
    """Ends each reply with a task line. The title changes every few exchanges."""
    noted = [dict(message) for message in messages]
    for number, reply in enumerate(m for m in noted if m["role"] == "assistant"):
        title = f"{THINGS[number // per_task % len(THINGS)]} work"
        reply["content"] += f"\n\n<!-- task: {title} | open | Finished step {number}. -->"
    return noted
