"""Prints the commands of one job of a CI recipe as a shell script.

Usage: recipe_script.py FILE JOB [GITHUB_EVENT]
"""
import shlex
import sys

import yaml


def github_job(recipe, name, event):
    applies = (None, f"github.event_name == '{event}'")
    steps = [step for step in recipe["jobs"][name]["steps"] if step.get("if") in applies]
    return recipe["env"], [f"(\n{step['run']}\n)" for step in steps if "run" in step]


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
