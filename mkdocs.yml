site_name: knnframe
site_description: K-nearest neighbours for Polars, the tidymodels way
use_directory_urls: false  # so that the site opens from disk
exclude_docs: scripts/

theme:
  name: material
  font: false
  palette:
    primary: teal
  features: [content.code.copy, navigation.sections, navigation.footer]

extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences

validation:
  omitted_files: warn
  anchors: warn

nav:
  - Home: index.md
  - Learn:
      - tutorial.md
      - lessons.md
      - regression.md
      - from-r.md
  - Use:
      - reading-files.md
      - pipelines.md
      - reports.md
      - large-data.md
  - Look up:
      - engines.md
      - advice.md
      - matching-r.md
      - limits.md
      - performance.md
      - reference.md
      - architecture.md
