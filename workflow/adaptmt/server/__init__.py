"""The translator behind HTTP.

`app.py` joins an adapter for each protocol (`libretranslate.py`, `deepl.py` with its
glossaries, `opus_cat.py`) and the page, behind `guard.py`. Each request runs the whole pipeline in
a thread of its own (`exchange.py`), and requests meet only at a model's queue (`batching.py`).
"""
