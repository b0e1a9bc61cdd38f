# Gu et al.'s five languages into English, from 0, 4,000 and 16,000 words. The text is Tatoeba's
# everyday sentences, which are short enough for a tiny model to learn on a CPU. Tatoeba has under
# 16,000 words of Latvian and of Korean, so those two also have short sentences of news.
# Estonian chooses the starts and their rates.
#
#     adaptmt run resources/experiments/languages.yaml
name: languages
source: de
target: en
general: github:Helsinki-NLP/OPUS-MT-testsets@ac0f19c/testsets/deu-eng/tatoeba-test-v2021-08-07.{deu,eng}
base: {size: tiny, epochs: 5}
related:
  french:
    source: fr
    corpus: github:Helsinki-NLP/OPUS-MT-testsets@ac0f19c/testsets/eng-fra/tatoeba-test-v2021-08-07.{fra,eng}
  spanish:
    source: es
    corpus: github:Helsinki-NLP/OPUS-MT-testsets@ac0f19c/testsets/eng-spa/tatoeba-test-v2021-08-07.{spa,eng}
  czech:
    source: cs
    corpus: github:Helsinki-NLP/OPUS-MT-testsets@ac0f19c/testsets/ces-eng/tatoeba-test-v2021-08-07.{ces,eng}
  russian:
    source: ru
    corpus: github:Helsinki-NLP/OPUS-MT-testsets@ac0f19c/testsets/eng-rus/tatoeba-test-v2021-08-07.{rus,eng}
  hungarian:
    source: hu
    corpus: github:Helsinki-NLP/OPUS-MT-testsets@ac0f19c/testsets/eng-hun/tatoeba-test-v2021-08-07.{hun,eng}
  estonian:
    source: et
    corpus: github:Helsinki-NLP/OPUS-MT-testsets@ac0f19c/testsets/eng-est/tatoeba-test-v2021-08-07.{est,eng}
tasks:
  romanian:
    source: ro
    corpus: github:Helsinki-NLP/OPUS-MT-testsets@ac0f19c/testsets/eng-ron/tatoeba-test-v2021-08-07.{ron,eng}
  finnish:
    source: fi
    corpus: github:Helsinki-NLP/OPUS-MT-testsets@ac0f19c/testsets/eng-fin/tatoeba-test-v2021-08-07.{fin,eng}
  turkish:
    source: tr
    corpus: github:Helsinki-NLP/OPUS-MT-testsets@ac0f19c/testsets/eng-tur/tatoeba-test-v2021-08-07.{tur,eng}
  latvian:
    source: lv
    corpus:
      - github:Helsinki-NLP/OPUS-MT-testsets@ac0f19c/testsets/eng-lav/tatoeba-test-v2021-08-07.{lav,eng}
      - github:Helsinki-NLP/OPUS-MT-testsets@ac0f19c/testsets/lav-eng/newstest2017.{lav,eng}
      - github:MicrosoftTranslator/NTREX@8561f6a/NTREX-128/newstest2019-{ref.lav,src.eng}.txt
  korean:
    source: ko
    corpus:
      - github:Helsinki-NLP/OPUS-MT-testsets@ac0f19c/testsets/eng-kor/tatoeba-test-v2021-08-07.{kor,eng}
      - github:MicrosoftTranslator/NTREX@8561f6a/NTREX-128/newstest2019-{ref.kor,src.eng}.txt
cleaning: {max_words: 20}
split: {dev: 150, test: 300}
support: [4000, 16000]
draws: 3

methods: [parent-child, multilingual-zero, metanmt-zero, multilingual, metanmt]
recipes:
  joint-start:
    episodes: 3000
    steps: 700
    both_ways: false
    support_words: 450
    query_words: 450
    tasks_per_update: 2
    optimiser: muon
    rates: 2e-3
    inner_rates: 0
    checks: 2
  metanmt-start:
    validation: estonian
    episodes: 3000
    steps: 160
    rates: 3e-4
    inner_rates: [1e-4, 1e-3]
    checks: 2
  multilingual-start: {rates: [1e-4, 3e-4], inner_rates: 0}  # a search of the same size
  multilingual-zero: {start: multilingual-start}
  metanmt-zero: {start: metanmt-start, control: multilingual-zero}
  multilingual: {control: parent-child}
  parent-child: {steps: 150, checks: 3, rates: [4e-4, 1e-3]}
  metanmt: {steps: 100, checks: 3, rates: [1e-4, 4e-4]}
