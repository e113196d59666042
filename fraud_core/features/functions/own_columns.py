"""Features of the row alone."""

import numpy as np
import polars as pl

from fraud_core.arrays import Floats
from fraud_core.features.aggregate import Aggregate
from fraud_core.features.functions.definition import function
from fraud_core.features.peers import Night


@function("amount", "the amount", "amount is {amount}", steady="always")
def amount(night: Night, of: Aggregate) -> pl.Series:
    return night.rows["amount"]


@function(
    "amount.cents",
    "the amount's cents",
    "amount {amount} ends in {value:02.0f}",
    if_zero="amount {amount} is a round sum",
    steady="always",
)
def cents(night: Night, of: Aggregate) -> pl.Series:
    return (night.rows["amount"].abs() * 100).round() % 100


@function(
    "occurred_at.hour",
    "the hour of the day",
    "made between {value:02.0f}:00 and {value:02.0f}:59",
    steady="never",
)
def hour(night: Night, of: Aggregate) -> pl.Series:
    return night.rows["occurred_at"].dt.convert_time_zone(night.spec.timezone).dt.hour()


@function(
    "approved",
    "whether it was approved",
    "the payment went through",
    if_zero="the payment was declined",
    steady="always",
)
def approved(night: Night, of: Aggregate) -> pl.Series:
    return night.rows["approved"]


@function(
    "$column", "$column", "$column is {value:.6g}", if_missing="$column is missing", steady="always"
)
def number(night: Night, of: Aggregate) -> pl.Series:
    return night.rows[of.values[0]]


@function(
    "$column", "$column", "$column is {value}", if_missing="$column is missing", steady="always"
)
def category(night: Night, of: Aggregate) -> pl.Series:
    return night.rows[of.values[0]]


@function(
    "$column.amount_share",
    "the amount as a share of $column",
    "amount {amount} is {value:,.0%} of $column",
    if_one="amount {amount} is all of $column",
    if_missing="$column is nought or missing",
    steady="always",
)
def amount_share(night: Night, of: Aggregate) -> Floats:
    balance = night.rows[of.values[0]].to_numpy()
    return np.where(balance == 0, np.nan, np.abs(night.rows["amount"].to_numpy()) / balance)


@function(
    "$column.amount_gap",
    "how far the amount is from $column",
    "amount {amount} differs from $column by {value:,.2f}",
    if_zero="amount {amount} is all of $column",
    if_missing="$column is missing",
    steady="always",
)
def amount_gap(night: Night, of: Aggregate) -> pl.Series:
    return (night.rows["amount"].abs() - night.rows[of.values[0]]).abs().round(2)


@function(
    "$column.unexplained.$other",
    "the change from $column to $other, less the amount",
    "the change from $column to $other is {value:+,.2f} off the amount",
    if_zero="$column and $other differ by exactly the amount",
    if_missing="$column or $other is missing",
    steady="always",
)
def unexplained(night: Night, of: Aggregate) -> pl.Series:
    one, other = night.rows.select(of.values)
    return ((one - other).abs() - night.rows["amount"].abs()).round(2)


@function(
    "labels.days_behind", "how many days label files are behind", "", if_zero="", steady="never"
)
def days_behind(night: Night, of: Aggregate) -> Floats:
    return np.full(len(night.rows), float(night.days_behind))
