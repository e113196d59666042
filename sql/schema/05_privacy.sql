-- Twelve digits or more, however they are grouped. Dates are fenced off first, so that a date and
-- the number beside it are not taken for a card.
CREATE OR REPLACE FUNCTION fraud.mask_card_numbers(note text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN replace(
    regexp_replace(
        regexp_replace(note, '\m(\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4})\M', chr(1) || '\1' || chr(1), 'g'),
        '\d(?:[\s\u00a0\u2009\u202f\u2010-\u2015_-]{0,3}\d){11,}|\d{4}(?:[./]\d{3,6}){2,}',
        '[card number]',
        'g'
    ),
    chr(1), ''
);
