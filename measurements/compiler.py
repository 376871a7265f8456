"""How often a language model writes a legal program, on requests that its prompt does not hold."""

import typer

from deixis.config import load_config
from deixis.models.loader import Models
from deixis.models.protocols import Reply, Request
from deixis.program.text import ProgramError, show
from deixis.tools.compile import compile_with_model

# Written for this benchmark, by a model, each with the program that is meant.
REQUESTS = {
    "where would a tanker unload?": 'select("harbor")',
    "where could I play a set of tennis?": 'select("tennis court")',
    "what would take me across the river?": 'select("bridge")',
    "something to drink from, on the right": 'at(select("cup"), right)',
    "das zweite Flugzeug von links": 'nth(select("airplane"), 2, left)',
    "el barco más grande": 'nth(select("ship"), 1, largest)',
    "la voiture bleue": 'is(select("car"), blue)',
    "tutti i ponti": 'all(select("bridge"))',
    "最上面的船": 'nth(select("ship"), 1, top)',
    "het huis naast de weg": 'relate(select("house"), beside, select("road"))',
    "wie viele Schiffe gibt es?": 'count(select("ship"))',
    "¿qué porcentaje de la imagen es bosque?": 'share(select("forest"))',
}


def main(model: str, base_url: str | None = None) -> None:
    """Print each program, and then the shares that were legal and that were the one meant."""
    models, legal, meant = Models(load_config(compiler=model, base_url=base_url)), 0, 0

    def ask(_: str, request: Request, /) -> Reply:
        return models.ask(request, "compiler")

    for text, wanted in REQUESTS.items():
        try:
            written = show(compile_with_model(ask, text, models.config.agent.compile_tries))
        except ProgramError as error:
            written = f"none: {error}"
        else:
            legal, meant = legal + 1, meant + (written == wanted)
        print(f"{text} -> {written}", flush=True)
    print(f"of {len(REQUESTS)}: {legal} legal, {meant} as meant, in {models.meter.calls} calls")


if __name__ == "__main__":
    typer.run(main)
