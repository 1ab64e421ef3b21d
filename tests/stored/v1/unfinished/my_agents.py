import re

from avr_agents import Agent


def last_digit(text):
    return [int(digit) for digit in re.findall("[1-8]", text)][-1]


class Base(Agent):
    offset = 0


class Mine(Base):
    def act(self, obs):
        return str(max(1, last_digit(obs["text"]) + self.offset))


def plain(obs):
    return str(last_digit(obs["text"]))


def chatty(obs):
    return "The answer is 3."
