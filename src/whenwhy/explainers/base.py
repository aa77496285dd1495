"""`Explainer`: the shape of every method. Fit once on a background, then explain often."""

import warnings
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, ClassVar, Literal, Self

from whenwhy.blackbox.wrapping import check_columns, wrap
from whenwhy.context import Context, Decisions
from whenwhy.data.dataset import Dataset, as_dataset
from whenwhy.errors import WhenwhyError, check_choice, check_count, unknown
from whenwhy.explainers.shares import explain_in_shares
from whenwhy.explainers.workers import check_n_jobs
from whenwhy.storage import Storable

# What a method must be able to get from the model, from least to most.
Access = Literal["labels", "scores", "gradients", "layers", "graph"]


@dataclass(eq=False, repr=False)
class Explainer(Storable):
    """A method: fit it once on a background, then explain often.

    The model is examined, and a network copied, at the first `fit` or `explain`. After training
    the model further, call `fit` again.

    Args:
        model: anything that `ww.wrap` takes, or its result.
        against: a class. Each case is explained by what sets its target apart from this class.
        seed: with a case's values, it fixes that case's randomness.
        n_jobs: how many processes share the cases; -1 is one for each core.
        progress: whether to show a progress bar; by default only on a terminal or in a notebook.
    """

    name: ClassVar[str]
    gives: ClassVar[str]
    needs: ClassVar[Access] = "labels"
    needs_background: ClassVar[bool] = False
    # Whether what `_learn` finds holds for one model only, as a student's weights do.
    learns_the_model: ClassVar[bool] = False

    model: Any
    _: KW_ONLY
    against: Any = None
    seed: int = 0
    n_jobs: int = 1
    progress: bool | None = None

    def __new__(cls, model: Any = None, **options: Any) -> Self:
        for option in options.keys() - cls.option_names():
            raise unknown(f"{cls.name} option", option, cls.option_names())
        return super().__new__(cls)

    def __post_init__(self) -> None:
        check_count("seed", self.seed, least=0)
        check_n_jobs(self.n_jobs)
        check_choice("progress", self.progress, [None, True, False])
        self._check_options()
        self._wrapped = wrap(self.model)
        self._context: Context | None = None
        # What `_learn` found. It is saved with the explainer, so it holds only storable values.
        self.learned: dict[str, Any] = {}

    def __repr__(self) -> str:
        defaults = {spec.name: spec.default for spec in fields(self)}
        changed = [f"{k}={v!r}" for k, v in self.options.items() if v is not defaults[k]]
        return f"{type(self).__name__}({', '.join(changed)})"

    @classmethod
    def option_names(cls) -> list[str]:
        return [spec.name for spec in fields(cls) if spec.name != "model"]

    @property
    def options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.option_names()}

    @property
    def access(self) -> Access:
        """What is needed with the options given, where that can differ from `needs`."""
        return self.needs

    @property
    def needs_network(self) -> bool:
        return self.access not in ("labels", "scores")

    @property
    def context(self) -> Context:
        assert self._context is not None, "fit or explain first"
        return self._context

    @property
    def background(self) -> Dataset | None:
        return self._context.ordinary if self._context else None

    def fit(self, background: Any = None, *, like: Any = None) -> Self:
        """Learn what ordinary series look like.

        Args:
            background: ordinary series, such as the training set.
            like: series to examine the model on, if not those of the background.
        """
        self._check_background(background)
        self._context = None
        if background is not None or like is not None:
            X = background if like is None else like
            context, examples = Context.of(self._wrapped, X, background), as_dataset(X)
            # Among labels 1 and 2, "class 1" would be read as the wrong one.
            if self._wrapped.classes is None and (doubt := context.doubt_about_labels(examples)):
                warnings.warn(doubt, stacklevel=2)
            self._learn_within(context, examples)
        return self

    def explain(self, X: Any, target: Any = None) -> Any:
        """Explain each series for `target`: by default the class that the model gives it."""
        check_columns(self._wrapped.model, X)
        if self._context is None:
            self.fit(like=X)
        return self.explain_decided(self._decide(as_dataset(X), target))

    def _decide(self, data: Dataset, target: Any) -> Decisions:
        return self.context.decide(data, target, self.against)

    def explain_decided(self, decisions: Decisions) -> Any:
        """Explain cases about which the model has already been asked."""
        data = decisions.data
        if self.needs_network and (case := data.first_with_gaps()) is not None:
            data.check_finite("X", allow_missing=True)
            raise self._unsupported(f"whole series, and case {data.ids[case]} has missing values")
        return explain_in_shares(self, decisions)

    def moved_to(self, context: Context) -> Self:
        """A quiet copy, with what this one has learned, for another model."""
        other = type(self)(self.model, **self.options | {"progress": False}).within(context)
        other.learned = self.learned
        return other

    def fitted_within(self, context: Context, examples: Dataset) -> Self:
        """A copy, fitted to a model and background that have already been examined."""
        self._check_background(context.background)
        return self.moved_to(context)._learn_within(context, examples)

    def _learn_within(self, context: Context, examples: Dataset) -> Self:
        self._examples = examples
        self.learned = self.within(context)._learn()
        return self

    def _check_background(self, background: Any) -> None:
        if background is None and self.needs_background:
            raise WhenwhyError(
                f"{self.name} needs ordinary series to learn from, such as the training set. "
                "Pass background=."
            )

    def within(self, context: Context) -> Self:
        """Work on a model and background that another explainer has already examined."""
        box = context.box
        if self.access != "labels" and box.output == "labels":
            raise self._unsupported("the model's scores, and this model gives only labels")
        if self.needs_network and box.network is None:
            raise self._unsupported(
                f"the {self.access} of a torch or Keras network, and this model is not one"
            )
        self._context = context
        return self

    def _unsupported(self, need: str) -> WhenwhyError:
        return WhenwhyError(
            f"{self.name} needs {need}. Use method='occlusion', which works on any."
        )

    def _check_options(self) -> None:
        """Raise `WhenwhyError` for an option that cannot be right."""

    def _learn(self) -> dict[str, Any]:
        """The costly part of `fit`, from `self.context`."""
        return {}

    def _explain(self, decisions: Decisions) -> Any:
        raise NotImplementedError

    def to_state(self) -> dict[str, Any]:
        state: dict[str, Any] = {"options": self.options, "learned": self.learned}
        if self._context is not None:
            box = self._context.box
            settled = {"layout": box.adapter.layout, "output": box.returns}
            said = {"classes": self._wrapped.classes, "inputs": self._wrapped.inputs}
            state["wrapping"] = settled | said
            state["background"] = self.background
        return state

    @classmethod
    def restore(cls, state: dict[str, Any], model: Any) -> Self:
        """The saved explainer, joined to its model again, with nothing learned twice."""
        explainer = cls(wrap(model, **state.get("wrapping", {})), **state["options"])
        background: Dataset | None = state.get("background")
        if background is not None:
            explainer.within(Context.of(explainer.model, background, background))
            explainer.learned = state["learned"]
        return explainer
