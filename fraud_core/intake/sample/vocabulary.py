"""What exports call their columns, as patterns over lower-case words. The best come first."""

_TRANSACTION = "transaction|trans|txn|trx|tx|payment|charge|auth|authori[sz]ation|purchase|psp"
_NUMBER = "id|uuid|guid|key|no|nr|num|number|ref|reference"
_WHEN = "time|date|datetime|timestamp|ts|dt|at|datum|zeit|uhrzeit|zeitpunkt|fecha|hora|heure"

ID = (
    rf"(transaction|trans|txn|trx|tx|transaktions?) ?({_NUMBER})",
    "id|uuid",
    rf"({_TRANSACTION}) ?({_NUMBER})",
    rf"(order|event|record|row|unique|retrieval( ref\w*)?) ?({_NUMBER})|{_NUMBER}|rrn|arn|txn|tx",
)
TIME = (
    rf"({_TRANSACTION}|created|creation|occurred|authori[sz]ed|event) ?({_WHEN})\b.*",
    "created( utc)?",
    rf"({_WHEN})( (time|utc|gmt|local))*",
    rf".*\b({_WHEN})\b.*",
    ".*",
)
NOT_THE_TIME = "birth|birthday|dob|born|expiry|expires|expiration|exp|since|opened|signup|updated"
COUNTED_TIME = rf"(({_TRANSACTION}) )?({_WHEN}|seconds|step)( seconds)?"
AMOUNT = (
    rf"(({_TRANSACTION}) ?)?(amount|amt|betrag|montant|importe|monto|valor)( \w{{3}}| cents)?",
    "total collected|main amount|(total|gross|billing|order)( amount)?",
    r".*\b(amount|amt)\b.*",
    r".*\b(total|gross|value|price|sum|umsatz)\b.*",
)
NOT_THE_AMOUNT = "fees?|net|tax|taxes|tip|discounts?|balance|avg|average|mean|currency|count"
LABEL = (
    rf"(({_TRANSACTION}) ?)?(is ?)?(fraud|fraudulent|betrug|fraude)( (flag|label|bool|ind\w*))?",
    "class|label|target|y",
    r"(is |has )?(chargeback|charged back|cbk)( flag)?|(confirmed|reported) fraud|fraud reported",
)
CARD = (
    r"(.* )?(card|payment method) fingerprint|fingerprint",
    rf"(credit |payment )?(card|cc|pan) ?({_NUMBER}|token|hash|alias)|(hashed )?pan|alias",
    "card|cc|karte|kartennummer|carte|tarjeta",
)
HOLDER = (
    "(customer|cust|account|acct|user|client|shopper|cardholder|card holder|payer|kunden?)"
    rf" ?({_NUMBER})?",
    "name orig",
)
CARD_PIECE = r"(card )?(bin|iin|last ?4|last four|summary)|pan suffix|card brand|card \d"
APPROVAL = (
    "(is )?(approved|authori[sz]ed|accepted|success|successful)",
    "(is )?(declined|refused)",
    rf"(({_TRANSACTION}) )?(status|result|outcome|response|response code|decision)",
    "(record |event )?type",
)
CURRENCY = rf"(({_TRANSACTION}|main) )?(currency|ccy|curr|währung|devise|moneda)( code)?"

# Statuses that only an approved payment reaches.
ONCE_APPROVED = (
    *("paid", "captured", "uncaptured", "complete", "completed", "settled", "successful", "ok"),
    *("refunded", "partially refunded", "disputed", "chargeback", "a", "000"),
)
NEVER_APPROVED = ("blocked", "canceled", "cancelled", "error", "incomplete", "d", "05", "51")

# Filled in or changed after the payment, often because it was fraud.
AFTERWARDS = (
    r"disput\w*|charge ?backs?|cbk?|\w*fraud\w*|refund\w*|reported|verdict|reviewe?d?|label"
    r"|investigat\w*|case|resolution|resolved|revers\w*|settle\w*|payout|deposit|transfer|status"
    r"|captured|payable|outcome"
)
PERSONAL = (
    r"(first|last|full|sur|user|given|family) ?name|name|e ?mail|phone|telephone|mobile|tel|street"
    r"|address|addr|city|town|state|county|zip|zipcode|postal|postcode|dob|birth\w*|age|gender|sex"
    r"|job|occupation|employer|income|ssn|passport|ip|iban|cvv|cvc|pin|track|password|exp|expiry"
    r"|expiration|lat|latitude|long|lon|lng|longitude|holder|cardholder|nationality|marital"
    r"|last ?4|last four|suffix|summary|card (number|no)|pan|vorname|nachname|adresse|nom"
)
PERSONAL_ALONE = "first|last"
# A merchant's name and address are no person's, and a check's result is not the value checked.
NOT_PERSONAL = (
    r"merchant|merch|store|shop|terminal|device|product|bank|issuer|category|country|domain|pop"
    r"|population|check|status|result|match|response|(account|card) age|addr \d|is"
)
FREE_TEXT = "description|descriptor|notes?|comments?|memo|message|details|url"
ENTITY = (
    r"(merchant|merch|terminal|device|store|shop|seller|payee|location|atm|pos|händler)"
    rf" ?({_NUMBER}|name|fingerprint|account|info)?|mid|tid|name dest|{HOLDER[0]}"
)
CODE = rf"mcc|code|bin|iin|type|category|zip|country|currency|{_NUMBER}|(card|addr) \d"
