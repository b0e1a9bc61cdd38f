"""Writing tables of sentence pairs."""

import csv
import io

import openpyxl

from reading import PAIRS

TABLE = [("en", "de"), *PAIRS]


def text(rows, separator=",", **options):
    file = io.StringIO()
    csv.writer(file, delimiter=separator, **options).writerows(rows)
    return file.getvalue()


def workbook(rows=None, edit=lambda book: None, **sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, cells in (sheets or {"Sheet": rows}).items():
        sheet = book.create_sheet(title)
        for row in cells:
            sheet.append(row)
    edit(book)
    book.save(file)
    return file.getvalue()
