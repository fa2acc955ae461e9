"""Makes the files here, with XlsxWriter: python make.py"""
from datetime import date, datetime, time

import xlsxwriter

for name, options in ("report", {}), ("report-1904", dict(date_1904=True, constant_memory=True)):
    with xlsxwriter.Workbook(name + ".xlsx", options) as book:
        hidden, cover, sales, other = map(book.add_worksheet, ["Lists", "Cover", "Sales", "Other"])
        cover.write_column("A1", ["A report", "for the board"])
        sales.activate()
        hidden.hide()
        hidden.write_column("A1", ["choice", "yes"])
        other.write_column("A1", ["n", 1, "two", 3])
        money, day, moment, clock, bold = (book.add_format(f) for f in (
            dict(num_format='[Red]#,##0.00 "days"'), dict(num_format=14), dict(num_format="d/m/yy h:mm"), dict(num_format="h:mm AM/PM"), dict(bold=True)))
        sales.write("A1", "Sales in March")
        sales.write_row("B3", ["name", "zip", "amount", "day", "at", "opens", "paid"])
        for row, (who, zip, amount) in enumerate([("a & b", "1234", 1.234), (None, "5678", "NA"), ("c\r_x0041_", "9012", 0.1)], 3):
            sales.write_row(row, 1, [who, zip])
            if who is None:
                sales.write_rich_string(row, 1, "half ", bold, "bold")
            sales.write(row, 3, amount, money)
            sales.write(row, 4, date(2024, 3, row), day)
            sales.write(row, 5, datetime(2024, 3, 1, row - 3, 0, 7 * (row - 3)), moment)
            sales.write(row, 6, time(9, row), clock)
            sales.write(row, 7, row == 4)
        sales.write("B8", "Total")
        sales.write_formula("D8", "=SUM(D4:D6)", money, 1.334)
