"""Prints the commands of one job of a CI recipe as a shell script.

Usage: recipe_script.py FILE JOB [GITHUB_EVENT [INPUT=VALUE...]]
A step that uses hotwalk's action becomes that action's steps, with the inputs given here on top.
Each of those with an id writes its outputs to $RUNNER_TEMP/ID.outputs.
"""
import re
import shlex
import sys
from pathlib import Path

import yaml

REPO = Path(__file__).resolve().parents[2]


def shell_value(expression, inputs):
    if match := re.fullmatch(r"\$\{\{ inputs\.([\w-]+) }}", expression):
        return shlex.quote(inputs[match[1]])
    step, name = re.fullmatch(r"\$\{\{ steps\.(\w+)\.outputs\.([\w-]+) }}", expression).groups()
    return f'"$(sed -n "s/^{name}=//p" "$RUNNER_TEMP/{step}.outputs")"'


def action_commands(given):
    action = yaml.safe_load((REPO / "action.yml").read_text())
    inputs = {name: about.get("default", "") for name, about in action["inputs"].items()}
    assert given.keys() <= inputs.keys(), given
    for step in action["runs"]["steps"]:
        if "run" not in step:
            continue
        assert "${{" not in step["run"], "an expression is pasted into a script"
        yield f"(\nexport GITHUB_ACTION_PATH={shlex.quote(str(REPO))}"
        yield f'export GITHUB_OUTPUT="$RUNNER_TEMP/{step.get("id")}.outputs"; : >"$GITHUB_OUTPUT"'
        for name, expression in step.get("env", {}).items():
            yield f"export {name}={shell_value(expression, inputs | given)}"
        yield f"{step['run']}\n)"


def github_job(recipe, name, event, *inputs):
    commands = []
    for step in recipe["jobs"][name]["steps"]:
        if step.get("if") not in (None, f"github.event_name == '{event}'"):
            continue
        if "run" in step:
            commands.append(f"(\n{step['run']}\n)")
        elif "/hotwalk@" in step["uses"]:
            commands += action_commands(step["with"] | dict(each.split("=", 1) for each in inputs))
    return {**recipe.get("env", {}), "GITHUB_EVENT_NAME": event}, commands


def gitlab_job(recipe, name):
    job = {**recipe.get(recipe[name].get("extends"), {}), **recipe[name]}
    return job["variables"], job["before_script"] + job["script"]


def main():
    with open(sys.argv[1]) as file:
        recipe = yaml.safe_load(file)
    variables, commands = (github_job if "jobs" in recipe else gitlab_job)(recipe, *sys.argv[2:])
    for name, value in variables.items():
        print(f"export {name}={shlex.quote(value)}")
    print("\n".join(commands))


main()
