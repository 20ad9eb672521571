"""A text classifier: which part of SciPy does a paragraph of documentation come from?

The L1 penalty keeps only the words that matter.
"""

import inspect

from scipy import linalg, optimize, signal
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from gdfast.linear_model import LogisticRegression

topics = {}
for module in (linalg, optimize, signal):
    for _, function in inspect.getmembers(module, inspect.isfunction):
        for paragraph in (inspect.getdoc(function) or "").split("\n\n"):
            if len(paragraph) > 150 and ">>>" not in paragraph:
                topics[paragraph] = module.__name__

train, test, train_topics, test_topics = train_test_split(
    list(topics), list(topics.values()), random_state=0
)
words, classifier = TfidfVectorizer(stop_words="english"), LogisticRegression(C=10, l1_ratio=0.8)
pipeline = make_pipeline(words, classifier).fit(train, train_topics)

print(f"{len(train)} paragraphs; accuracy on unseen ones: {pipeline.score(test, test_topics):.1%}")
vocabulary = words.get_feature_names_out()
print(f"{classifier.coef_.any(axis=0).sum()} of {len(vocabulary)} words are used")
for topic, coef in zip(classifier.classes_, classifier.coef_, strict=True):
    print(f"{topic}: {', '.join(vocabulary[coef.argsort()[::-1][:6]])}")
