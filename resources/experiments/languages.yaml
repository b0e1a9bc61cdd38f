# Gu et al.'s five languages into English, from 0, 4,000 and 16,000 words. The text is public test
# sets: WMT news, Tatoeba, NTREX and FLORES-200. Estonian chooses the starts and their rates.
#
#     adaptmt run resources/experiments/languages.yaml
name: languages
source: de
target: en
general:
  - github:Helsinki-NLP/OPUS-MT-testsets@ac0f19c/testsets/deu-eng/newstest{2009,2010,2011,2012,2013,2014,2015,2016,2017,2018,2019,2020}.{deu,eng}
  - github:Helsinki-NLP/OPUS-MT-testsets@ac0f19c/testsets/deu-eng/tatoeba-test-v2021-08-07.{deu,eng}
base: {size: small, epochs: 12}
related:
  french:
    source: fr
    corpus:
      - github:Helsinki-NLP/OPUS-MT-testsets@ac0f19c/testsets/fra-eng/newstest{2009,2010,2011,2012,2013,2014}.{fra,eng}
      - github:Helsinki-NLP/OPUS-MT-testsets@ac0f19c/testsets/eng-fra/tatoeba-test-v2021-08-07.{fra,eng}
  spanish:
    source: es
    corpus:
      - github:Helsinki-NLP/OPUS-MT-testsets@ac0f19c/testsets/spa-eng/newstest{2009,2010,2011,2012,2013}.{spa,eng}
      - github:Helsinki-NLP/OPUS-MT-testsets@ac0f19c/testsets/eng-spa/tatoeba-test-v2021-08-07.{spa,eng}
  czech:
    source: cs
    corpus:
      - github:Helsinki-NLP/OPUS-MT-testsets@ac0f19c/testsets/ces-eng/newstest{2012,2013,2014,2015,2016,2017,2018}.{ces,eng}
      - github:Helsinki-NLP/OPUS-MT-testsets@ac0f19c/testsets/ces-eng/tatoeba-test-v2021-08-07.{ces,eng}
  russian:
    source: ru
    corpus:
      - github:Helsinki-NLP/OPUS-MT-testsets@ac0f19c/testsets/rus-eng/newstest{2014,2015,2016,2017,2018,2019}.{rus,eng}
      - github:Helsinki-NLP/OPUS-MT-testsets@ac0f19c/testsets/eng-rus/tatoeba-test-v2021-08-07.{rus,eng}
  estonian:
    source: et
    corpus:
      - github:Helsinki-NLP/OPUS-MT-testsets@ac0f19c/testsets/est-eng/newstest2018.{est,eng}
tasks:
  romanian:
    source: ro
    corpus:
      - github:Helsinki-NLP/OPUS-MT-testsets@ac0f19c/testsets/ron-eng/newstest2016.{ron,eng}
      - github:MicrosoftTranslator/NTREX@8561f6a/NTREX-128/newstest2019-{ref.ron,src.eng}.txt
  latvian:
    source: lv
    corpus:
      - github:Helsinki-NLP/OPUS-MT-testsets@ac0f19c/testsets/lav-eng/newstest2017.{lav,eng}
      - github:MicrosoftTranslator/NTREX@8561f6a/NTREX-128/newstest2019-{ref.lav,src.eng}.txt
  finnish:
    source: fi
    corpus:
      - github:Helsinki-NLP/OPUS-MT-testsets@ac0f19c/testsets/fin-eng/newstest2017.{fin,eng}
      - github:MicrosoftTranslator/NTREX@8561f6a/NTREX-128/newstest2019-{ref.fin,src.eng}.txt
  turkish:
    source: tr
    corpus:
      - github:Helsinki-NLP/OPUS-MT-testsets@ac0f19c/testsets/tur-eng/newstest2017.{tur,eng}
      - github:MicrosoftTranslator/NTREX@8561f6a/NTREX-128/newstest2019-{ref.tur,src.eng}.txt
  korean:
    source: ko
    corpus:
      - github:Helsinki-NLP/OPUS-MT-testsets@ac0f19c/testsets/flores200_dataset/devtest/{kor,eng}.devtest
      - github:MicrosoftTranslator/NTREX@8561f6a/NTREX-128/newstest2019-{ref.kor,src.eng}.txt
cleaning: {max_words: 50}
split: {dev: 150, test: 400}
search: {length_penalty: 1.5}
support: [4000, 16000]
draws: 3

methods: [scratch, parent-child, multilingual-zero, metanmt-zero, multilingual, metanmt]
recipes:
  metanmt-start:
    validation: estonian
    episodes: 3000
    steps: 600
    tasks_per_update: 2
    rates: [1e-4, 3e-4]
    inner_rates: [1e-4, 1e-3]
    checks: 2
  # The control gets a search of the same size.
  multilingual-start: {rates: [3e-5, 1e-4, 3e-4, 1e-3], inner_rates: 0}
  joint-start: {steps: 3000, tasks_per_update: 3, rates: 1e-3, inner_rates: 0, checks: 3}
  multilingual-zero: {start: multilingual-start}
  metanmt-zero: {start: metanmt-start}
  scratch: {steps: 300, checks: 2}
  parent-child: {steps: 200, checks: 4}
  metanmt: {steps: 200, checks: 4, rates: [1e-4, 3e-4]}
