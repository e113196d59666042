"""For leads: rules, which are tested before they are saved, and lists."""

from datetime import timedelta

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from wtforms import DateField, HiddenField, SelectField, StringField, TextAreaField
from wtforms.validators import InputRequired, Optional

from fraud_core.errors import FraudError
from fraud_core.jobs.desk import list_editing, rule_editing
from fraud_core.jobs.desk.rule_trial import try_rule
from fraud_core.monitoring.checks import count
from fraud_core.store import nights, rule_matches, rulebook
from fraud_core.ui.console.visit import Attempt, check, current_desk, desk, masked, require_a_lead

pages = Blueprint("rules", __name__)
pages.before_request(require_a_lead)

TEST_DAYS = 28
SHOWN = 200  # of a list's entries
TRAIL = 20
ACTIONS = {"alert": "Alert", "allow": "Never alert", "watch": "Only record"}
KINDS = {
    "unsure": "Whatever they seem",
    "cards": "Cards (--cards)",
    "other": "Other ids (--not-cards)",
}


class RuleForm(FlaskForm):
    expression = TextAreaField("Condition", [InputRequired("Write a condition.")])
    action = SelectField("On a match", choices=ACTIONS)
    first_day = DateField("Test from", [Optional()])
    last_day = DateField("Test to", [Optional()])
    tested = HiddenField()
    name = StringField("Name")
    until = DateField("Last day, if any", [Optional()])
    note = StringField("Note")

    @property
    def rule(self) -> str:
        return " ".join([self.action.data, *(self.expression.data or "").split()])


class ListForm(FlaskForm):
    name = StringField("List", [InputRequired("Name the list.")])
    values = TextAreaField("Values, one on each line", [InputRequired("Give a value.")])
    kind = SelectField("Long numbers are", choices=KINDS, default="unsure")
    until = DateField("Last day, if any", [Optional()])
    note = StringField("Note")


@pages.route("/rules", methods=["GET", "POST"])
def listing() -> ResponseReturnValue:
    workspace, form, trial = current_desk(), RuleForm(), None
    with workspace.transaction(snapshot=True, read_only=True) as tx:
        rules = [rule for rule in rulebook.rules(tx) if not rule.removed_in]
        lines = {line.rule_id: line for line in rule_matches.lines(tx)}
        trail, last_day = rulebook.trail(tx, TRAIL), nights.days(tx).last_day
    if last_day:
        form.last_day.data = form.last_day.data or last_day
        form.first_day.data = form.first_day.data or last_day - timedelta(TEST_DAYS - 1)

    with Attempt() as attempt:
        if form.is_submitted():
            check(form)
            wants_saving = "save" in request.form
            if wants_saving and (form.tested.data == form.rule or not last_day):
                return _save(form)
            days = form.first_day.data, form.last_day.data
            trial = try_rule(workspace, form.expression.data, form.action.data, *days)
            form.tested.data = form.rule
            if wants_saving:
                raise FraudError("It changed after its test. Look at the new figures, then save.")
    return render_template(
        "rules.html",
        rules=rules,
        lines=lines,
        trail=trail,
        form=form,
        trial=trial,
        may_test=bool(last_day),
        names=rule_editing.usable_names(workspace),
        actions=ACTIONS,
        problem=attempt.problem,
    )


def _save(form: RuleForm) -> ResponseReturnValue:
    rule = rule_editing.add_rule(
        current_desk(),
        (form.name.data or "").strip(),
        form.action.data,
        form.expression.data,
        form.until.data,
        masked(form.note.data),
    )
    flash(f"Added {rule.name}. It holds from the next night.")
    return redirect(url_for(".listing"), 303)


@pages.post("/rules/remove")
def remove() -> ResponseReturnValue:
    rule_editing.remove_rule(desk(), request.form["name"])
    flash("Removed. Its alerts and its line in the ledger stay.")
    return redirect(url_for(".listing"), 303)


@pages.route("/lists", methods=["GET", "POST"])
def lists() -> ResponseReturnValue:
    form = ListForm()
    with Attempt() as attempt:
        if form.is_submitted():
            check(form)
            flash(_change_list(form))
            return redirect(url_for(".lists"), 303)
    with desk().transaction(read_only=True) as tx:
        found = rulebook.lists(tx)
    return render_template("lists.html", lists=found, form=form, problem=attempt.problem)


def _change_list(form: ListForm) -> str:
    name, lines = form.name.data.strip(), form.values.data.splitlines()
    note, are_cards = masked(form.note.data), {"cards": True, "other": False}.get(form.kind.data)
    if "remove" in request.form:
        removed = list_editing.remove_from_list(current_desk(), name, lines, note, are_cards)
        return f"Took {count(removed, 'value')} off {name}."
    added = list_editing.add_to_list(current_desk(), name, lines, form.until.data, note, are_cards)
    return f"Added {count(added, 'value')} to {name}."


@pages.get("/lists/<name>")
def entries(name: str) -> str:
    with desk().transaction(snapshot=True, read_only=True) as tx:
        found = list_editing.find(tx, name)
        shown = rulebook.entries(tx, found.name, SHOWN)
    return render_template("list_entries.html", found=found, entries=shown)


@pages.post("/lists/<name>/remove")
def remove_list(name: str) -> ResponseReturnValue:
    list_editing.remove_list(desk(), name)
    flash(f"Removed {name}.")
    return redirect(url_for(".lists"), 303)
