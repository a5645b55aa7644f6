"""The number that an answer gives, in the ways that models write one."""

import random
from decimal import Decimal
from fractions import Fraction

import pytest

from bakeoff.checks.numerals import answer_in, number_of

READINGS = {
    "0.5": [r"\frac{1}{2}", r"$\dfrac12$", r"So \(\tfrac{2}{4}\).", "½ cup", "1 / 2", "3/6", "2^{-1}", "1.5/3"],
    "-0.5": [r"-\frac{1}{2}", r"\frac{-1}{2}", r"\boxed{- \frac{1}{2}}", "x = - 0.5", "1/-2"],
    "3.5": ["3 1/2", "3½", r"3\frac{1}{2}", r"$3 \frac12$ hours", r"\boxed{3\tfrac{1}{2}}"],
    "-3.5": ["-3 1/2"],
    "24": [
        *("24 cm^2", "24 cm²", "24 cm2", "24 m^{3}", "24 m/s^2", "24 m s^{-1}", "24 kg of CO2", "24.¹"),
        *(r"24 \text{ cm}^2", r"$24\,\mathrm{m}^{2}$", r"24^\circ", r"24^{\circ}C", r"24\%", r"\$24", "$24/hour"),
        *(r"\boxed{24}, which took 3 steps.", r"\boxed{7} or rather \boxed{x = 24}", r"\boxed{\textbf{(C) } 24}"),
        *(r"\boxed{24 \text{ square units}}", r"In \boxed{}: 24", r"\boxed{4 \times 6 = 24}", r"\fbox{24}"),
        *("4 * 6 = 24", "It is 24!", "**24**", "Step 3: **24**", "* 24", "24x faster", "24 a day", "(24)", "24 km/h"),
        *('{"answer": 24}', "The answer is - 24", "24 - a fine number", "24 logs", "It's 24", "24 pies", "24s"),
        *("24 [1]", "24.[1][2]", "24 cm[^1]", "So: [24]", "24 cm**2", "24 cm<sup>2</sup>", "24 см²", "24 Å^2"),
        *(r"24\,\text{kg}\cdot\text{m}^2", r"\boxed{24^{\text{th}}}", "> 24", "x -> 24", "<answer>24</answer>"),
        *("<b>24</b>", "Positive 3, negative 24", "3胜负24", "Take 6 fours. [24]"),
    ],
    "12500": [r"12,\!500", r"12{,}500", r"12\,500", r"\boxed{\$12,\!500}", r"1.25 \times 10^4", "1.25×10⁴"],
    "1024": ["2^10", "2^{10}", "2¹⁰", "2<sup>10</sup>"],
    "-5": [
        "答案是-5",
        "答えは−5です",
        "답은-5",
        "**-5**",
        "-**5**",
        r"\text{-5}",
        "negative 5",
        "It is minus 5",
        "答案是负5",
    ],
}
PARTS = [
    *(r"2\sqrt{3}", r"2\sqrt3", "2√3", "sqrt(3)", r"\sqrt[3]{3}", r"3\pi", "3π", "3 pi", r"\frac{\pi}{3}", "π/3"),
    *(r"\frac{x}{3}", r"\frac{3}{x}", r"\frac{\sqrt{2}}{3}", r"\frac{1+2}{3}", "x^3", "e^{3}", "(a+b)^3", "3^n", "3x"),
    *("3x^2", "1 + 3", "7 - 3", "x-3", "2*3", "2**3", "2 × 3", r"2 \cdot 3", "5 ± 3", "3 + x", "3i", "2(3)", "1:3"),
    *(r"\log 3", r"\log_2 3", "sin(3)", r"0.\overline{3}", "(1, 3)", "[1, 2, 3]", "1/2/3", "1/0", "3_5", "x_3", "0^0"),
    *(r"\boxed{2\sqrt{3}}", r"\boxed{1, 3}", r"\boxed{x > 3}", r"\boxed{3!}", r"3, so \boxed{B}", r"\boxed{(1,3)}"),
    *(r"\boxed{3 + \pi}", r"\boxed{(-\infty, 3]}", r"\boxed{3\text{ or }4}", r"\boxed{3k}", r"\boxed{\frac{a}{3}}"),
    *(r"{1 \over 3}", r"\lfloor 3.5 \rfloor", "5 mod 3", "7 minus 3", "f(3)", "-(3)", "x > 3", r"x \le 3", "1-1/2"),
    r"\boxed{x = 5, y = 3}",
]


@pytest.mark.parametrize(("value", "answers"), READINGS.items())
def test_a_number_is_read_in_any_dress(value, answers):
    assert {answer: answer_in(answer).value for answer in answers} == dict.fromkeys(answers, Decimal(value))


def test_a_part_of_an_expression_is_never_the_answer():
    for opening in ("", "After 9 steps we get "):
        assert {text: answer_in(opening + text).value for text in PARTS} == dict.fromkeys(PARTS)


def test_the_expression_is_named_whole():
    assert answer_in(r"The side is $2\sqrt{3}$ units.").written == r"2\sqrt{3}"


def test_all_spellings_of_a_fraction_are_one_value():
    rng = random.Random(4)
    for _ in range(300):
        under = rng.randint(2, 99)
        whole, part = rng.randint(1, 50), rng.randint(1, under - 1)
        sign, exact = rng.choice(["", "-"]), whole + Fraction(part, under)
        over = whole * under + part
        forms = [rf"\frac{{{over}}}{{{under}}}", f"{whole} {part}/{under}", rf"{whole}\frac{{{part}}}{{{under}}}"]
        values = {answer_in(rng.choice(["%s", r"So $\boxed{%s}$.", "It is %s m^2."]) % (sign + f)).value for f in forms}
        assert values == {number_of(f"{sign}{exact}")}
        assert float(values.pop()) == float(-exact if sign else exact)


def test_no_text_causes_a_crash():
    rng = random.Random(5)
    pieces = [*"0019 .,/^{}()-e$²½*", r"\frac", r"\boxed{", r"\times", "10", "999", r"\text{", "٤"]
    for _ in range(3000):
        text = "".join(rng.choices(pieces, k=rng.randint(0, 10)))
        found = answer_in(text)
        assert found is None or found.value is None or found.value.is_finite()
        number_of(text)
