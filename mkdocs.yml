site_name: verseweave
theme: readthedocs
validation:
  anchors: warn
  omitted_files: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            separate_signature: true
            show_bases: false
            show_root_toc_entry: false
            show_signature_annotations: true
            show_source: false
nav:
  - index.md
  - installing.md
  - Tutorials: [tutorial-team.md, tutorial-research.md, sql.md]
  - Texts: [ingest.md, updating.md, usfm.md, scripture-formats.md, published-collections.md, fetch.md, licences.md, numbering.md, audit.md]
  - Sources and names: [alignment.md, ranking.md, lexicon.md, spelling.md, curation.md, terms.md]
  - Drafts: [drafting.md, drafter.md, literals.md, review.md, completion.md, review-words.md, review-team.md, review-names.md, review-pages.md, writing.md, checking.md, sync.md, other-texts.md, backtranslation.md, combining.md, scoring.md]
  - Neural models:
      [shards.md, training.md, doctor.md, opennmt.md, huggingface.md, charword.md, augmenting.md]
  - Studies:
      - studies.md
      - studies/zhou-waibel-2021.md
      - studies/zhou-2018.md
      - studies/macayan.md
      - studies/baliber-2020.md
      - studies/kang-kudrolli-2019.md
  - Reference:
      [commands.md, api.md, catalog.md, cluster.md, architecture.md, benchmarks.md, nllb.md, scale.md, editions.md, limits.md]
