"""What exports call their columns, as patterns over lower-case words. The best come first."""

_TRANSACTION = "transaction|trans|tran|txn|trx|tx|payment|charge|auth|authori[sz]ation|purchase|psp"
_NUMBER = "id|uuid|guid|key|no|nr|num|number|ref|reference"
_WHEN = "time|date|datetime|timestamp|ts|dt|at|datum|zeit|uhrzeit|zeitpunkt|fecha|hora|heure"

ID = (
    rf"(transaction|trans|txn|trx|tx|transaktions?) ?({_NUMBER})",
    "id|uuid",
    rf"({_TRANSACTION}) ?({_NUMBER})",
    rf"(order|event|record|row|unique|retrieval( ref\w*)?) ?({_NUMBER})|{_NUMBER}|rrn|arn|txn|tx",
    "(order|transaction|payment)( code)?",
)
ORIGINAL_ID = rf"(original|orig|parent|related|linked)( ({_TRANSACTION}))? ?({_NUMBER})"
TIME = (
    rf"({_TRANSACTION}|created|creation|occurred|authori[sz]ed|event) ?({_WHEN})\b.*",
    "created( utc)?",
    rf"({_WHEN})( (time|utc|gmt|local))*",
    rf".*\b({_WHEN})\b.*",
    ".*",
)
NOT_THE_TIME = "birth|birthday|dob|born|expiry|expires|expiration|exp|since|opened|signup|updated"
_OF_THE_PAYMENT = rf"(({_TRANSACTION}|created|creation|booking|event|local) )*"
CLOCK = rf"{_OF_THE_PAYMENT}(time|tm|zeit|uhrzeit|hora|heure|hhmm(ss)?)( local)?"
ZONE = rf"{_OF_THE_PAYMENT}(date )?(time ?zone|tz|(utc|gmt|tz) offset|zeitzone)"
# A later export may show another value in these.
CHANGING_TIME = "updated|modified|last|latest"
COUNTED_TIME = rf"(({_TRANSACTION}) )?({_WHEN}|seconds|step)( seconds)?"
AMOUNT = (
    rf"(({_TRANSACTION}) ?)?(amount|amt|betrag|montant|importe|monto|valor)( \w{{3}}| cents)?",
    "total collected|main amount|(total|gross|billing|order)( amount)?",
    r".*\b(amount|amt)\b.*",
    r".*\b(total|gross|value|price|sum|umsatz)\b.*",
)
NOT_THE_AMOUNT = "fees?|net|tax|taxes|tip|discounts?|balance|avg|average|mean|currency|count"
# Two columns that share the amounts between them.
_SUFFIX = r"( amount| \w{3})?"
DEBIT = rf"(debits?|débit|débito|withdrawals?|paid out|money out|soll|debe|cargos?){_SUFFIX}"
CREDIT = rf"(credits?|crédit|crédito|deposits?|paid in|money in|haben|haber|abonos?){_SUFFIX}"
# A column that says which of the two an amount is. These values say so under any name.
PLAIN_SIDES = (("DR", "CR"), ("DB", "CR"), ("DBIT", "CRDT"), ("SOLL", "HABEN"), ("AF", "BIJ"))
SIDES = (*PLAIN_SIDES, ("D", "C"), ("DEBIT", "CREDIT"), ("S", "H"), ("-", "+"))
SIDE = (
    r".*\b(debit.*credit|credit.*debit|d ?c|c ?d|dr ?cr|cr ?dr|soll.*haben|s h|sign|direction)\b.*"
    rf"|(({_TRANSACTION}|entry) )?(type|kind|side|flag|indicator|ind)"
)
# Of a card, debit or credit is how it is funded.
NOT_THE_SIDE = "card|funding|account|method|product|payment type"
# Amounts that the processor has converted to one currency.
CONVERTED = "converted|billing|billed|settlement|base|home|reporting"
CURRENCY = "currency|ccy|curr|cur|währung|devise|moneda|moeda|valuta"
NOT_ITS_CURRENCY = f"{CONVERTED}|fees?|original|foreign|card|issuer|payout|preferred|default"
# What the names of an amount and its currency have besides the words that pair them.
MONEY_WORDS = f"{CURRENCY}|amount|amt|value|code|iso|in|{_TRANSACTION}"
# The last two are from the APIs of Adyen and Square.
MINOR_UNITS = r".*\b(cents|minor|pence)\b.*|amount value|amount money amount"
HUNDREDTHS = "gross transaction amount"  # in PayPal's settlement report

FRAUD = r"fraud\w*|betrug\w*|frode|estafa|oszustwo|мошенничество|欺诈|不正"
GENUINE = r"leg[ií]tim\w*|legit|genuin\w*|normal|ok|valid\w*|good|(not?|non|kein|sem|sin|não)\b.*"
# An opinion from before the truth was known.
NOT_THE_LABEL = r"flagged|suspect\w*|predict\w*|score|risk|rule|alert|check|prior|previous|past"
LABEL = (
    rf"(({_TRANSACTION}) ?)?(is ?)?(fraud|fraudulent|betrug|fraude)( (flag|label|bool|ind\w*))?",
    "class|label|target|y",
    r"(is |has )?(chargeback|charged back|cbk)( flag)?|(confirmed|reported) fraud|fraud reported",
    rf"((is|es|ist|est|é|event|{_TRANSACTION}) )?({FRAUD}|label|etiqueta|rótulo)( label)?",
)
CARD = (
    r"(.* )?(card|payment method) fingerprint|fingerprint",
    rf"(credit |payment )?(card|cc|pan) ?({_NUMBER}|token|hash|alias)|(hashed )?pan|alias",
    "card|cc|karte|kartennummer|carte|tarjeta",
)
BRAND = "visa|master ?card|mc|amex|american express|discover|maestro|jcb|diners|debit|credit"
HOLDER = (
    "(customer|cust|account|acct|user|client|shopper|cardholder|card holder|payer|kunden?)"
    rf" ?({_NUMBER})?",
    "name orig|entity id",
)
# Pieces such as the brand and the BIN are shared by thousands, and make no card without these.
CARD_DIGITS = r"(card )?(last ?4|last four|summary)|pan suffix|card \d"
CARD_PIECE = r"(card )?(bin|iin|last ?4|last four|summary)|pan suffix|card brand|card \d"
APPROVED_FLAG = "(is )?(approved|authori[sz]ed|accepted|success|successful)"
DECLINED_FLAG = "(is )?(declined|refused)"
STATUS = (
    rf"(({_TRANSACTION}) )?(status|state|result|outcome|decision|estado|statut|stato|ergebnis"
    r"|(response|resp|action)( code| cd)?)"
)
ANY_STATUS = r".*\b(status|state|result|outcome|response)\b.*"
# The status of something other than the payment.
NOT_THE_STATUS = (
    r"cvc|cvv|avs|zip|3 ?ds|secure|check|verif\w*|kyc|disput\w*|charge ?back|refund\w*|review\w*"
    r"|fraud\w*|risk|case|ship\w*|deliver\w*|fulfil\w*|payout|settlement|account|customer|card"
)
TYPE = rf"(({_TRANSACTION}|record|event) )?(type|kind|event|action|operation)|reporting category"

# What a status or a type means, by a part of its words. The first that fits decides.
MEANINGS = {
    "declined": r"declin|refus|fail|reject|\bden(y|ied)|block|error|insufficient|invalid|\bnot\b"
    r"|unsuccess|unpaid|incomplete|time ?out|expired card|pick ?up|stolen|lost"
    r"|abgelehnt|fehl|rechaz|recusad|negad"
    r"|rifiut|geweigerd|^d$",
    "other": r"^received$|\bfees?\b|payout|transfer|adjust|charge ?back|disput|reserve|invoice"
    r"|refund.* revers",
    "reversal": r"void|revers|cancel|expired|storn|annul|anulad",
    "refund": r"refund|return|erstatt|reembols|rembours|devol",
    "capture": r"captur|settl|clear|presentment",
    "approved": r"succe|approv|authori[sz]|paid|pend|post|complet|accept|processing|erfolg|bezahlt"
    r"|genehmigt|ausstehend|apro[bv]|pag[ao]|approuv|payé|^ok$|^a$",
}

# Filled in or changed after the payment, often because it was fraud.
AFTERWARDS = (
    r"disput\w*|charge ?backs?|cbk?|\w*fraud\w*|refund\w*|reported|verdict|reviewe?d?|label"
    r"|investigat\w*|case|resolution|resolved|revers\w*|settle\w*|payout|deposit|transfer|status"
    r"|captured|payable|outcome"
)
# But the result of a check is known at the payment.
CHECK_STATUS = "(cvc|cvv|avs|zip|3 ?ds).* status"
PERSONAL = (
    r"(first|last|full|sur|user|given|family) ?name|name|e ?mail|phone|telephone|mobile|tel|street"
    r"|address|addr|city|town|state|county|zip|zipcode|postal|postcode|dob|birth\w*|age|gender|sex"
    r"|job|occupation|employer|income|ssn|passport|ip|iban|cvv|cvc|pin|track|password|exp|expiry"
    r"|expiration|lat|latitude|long|lon|lng|longitude|holder|cardholder|nationality|marital"
    r"|last ?4|last four|suffix|summary|card (number|no)|pan|vorname|nachname|adresse|nom"
    r"|documento?|(tax|national|personal|citizen|fiscal) ?(id|no|number|code)|tin|cpf|dni|nif|curp"
    r"|bsn|pesel|aadhaar|personnummer|nombre|apellidos?|teléfono|telefone?|correo"
)
PERSONAL_VALUE = "^(?:{})$".format(
    "|".join((
        r".+@.+\..+",
        r"[0-9]{1,3}(?:\.[0-9]{1,3}){3}",  # IP address
        r"\+[0-9][0-9 ()-]{7,}",  # telephone
        r"[A-Z]{2}[0-9]{2}(?: ?[A-Z0-9]{4}){3,7} ?[A-Z0-9]{0,3}",  # IBAN
        r"[0-9]{3}-[0-9]{2}-[0-9]{4}",  # United States
        r"[0-9]{1,3}\.[0-9]{3}\.[0-9]{3}-[0-9kK]{1,2}",  # Brazil, Chile
        r"[0-9XYZ][0-9]{7}-?[A-Z]",  # Spain
        r"[A-Z]{6}[0-9]{2}[A-Z][0-9]{2}[A-Z][0-9]{3}[A-Z]",  # Italy
        r"[A-Z]{2}[0-9]{6}[A-D]",  # United Kingdom
        r"[0-9]{6}(?:[0-9]{2})?-[0-9]{4}",  # Sweden, Denmark
    ))
)  # fmt: skip
# Under any other name, numbers of eight digits or more are likelier a person's than a quantity.
MAY_BE_LONG = "amount|amt|balance|limit|total|sum|bin|iin|time|date|timestamp|ts"
FULL_NAME = r"^\D+ \D+$"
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
