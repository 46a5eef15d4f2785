"""The 27 items of TRIPOD+AI (Collins et al. 2024), in their 52 parts."""

from prsladder import tables
from prsladder.report.checklist import DEVELOPMENT, EVALUATION, POOLING, UPDATING, ChecklistItem

_PERFORMANCE = (tables.DISCRIMINATION_MODELS, tables.POOLED_PERFORMANCE)

TRIPOD_AI = {
    "1": ChecklistItem("Title", "summary", ("title",)),
    "2": ChecklistItem("Abstract", "aims", ("abstract",)),
    "3a": ChecklistItem("Context and existing models", "aims", ("existing_models",)),
    "3b": ChecklistItem("Target population and purpose", "aims", ("target_population", "purpose")),
    "3c": ChecklistItem("Known health inequalities", "aims", ("health_inequalities",)),
    "4": ChecklistItem("Objectives", "aims", ("study_type",)),
    "5a": ChecklistItem("Sources of data", "population", ("design",)),
    "5b": ChecklistItem("Dates", "population", ("study_dates",)),
    "6a": ChecklistItem("Setting", "population", ("recruitment",)),
    "6b": ChecklistItem("Eligibility", "population", ("eligibility",)),
    "6c": ChecklistItem("Treatments", "population", ("treatments",)),
    "7": ChecklistItem("Preparation of the data", "population", ("data_preparation",)),
    "8a": ChecklistItem("Outcome and horizon", "variables", ("outcome.definition",)),
    "8b": ChecklistItem("Assessors of the outcome", "variables", ("outcome.assessors",)),
    "8c": ChecklistItem("Blinding to predictors", "variables", ("outcome.blinding",)),
    "9a": ChecklistItem("Choice of predictors", "models", ("model_rationale",), only=DEVELOPMENT),
    "9b": ChecklistItem("Definition of predictors", "variables", ("covariates.*", "scores.*.method")),
    "9c": ChecklistItem("Assessors of predictors", "variables", ("predictor_assessors",)),
    "10": ChecklistItem("Sample size", "sample-size", ("sample_size",), (tables.COHORT_COUNTS,)),
    "11": ChecklistItem("Missing data", "flow", results=(tables.PARTICIPANTS_FLOW,)),
    "12a": ChecklistItem("Use of the data", "models", only=DEVELOPMENT),
    "12b": ChecklistItem("Form of the predictors", "models", only=DEVELOPMENT),
    "12c": ChecklistItem("Model and internal validation", "models", only=DEVELOPMENT),
    "12d": ChecklistItem("Handling of differences between sites", "meta-analysis", only=POOLING),
    "12e": ChecklistItem("Measures of performance", "methods", results=_PERFORMANCE),
    "12f": ChecklistItem("Updating of the model", "methods", only=UPDATING),
    "12g": ChecklistItem("How predictions were made", "transport", only=EVALUATION),
    "13": ChecklistItem("Class imbalance", "models"),
    "14": ChecklistItem("Fairness", "models", ("fairness",)),
    "15": ChecklistItem(
        "Output and thresholds", "methods", ("threshold_rationale",), _PERFORMANCE, DEVELOPMENT
    ),
    "16": ChecklistItem(
        "Development against evaluation data",
        "population",
        ("differences_from_development",),
        only=EVALUATION,
    ),
    "17": ChecklistItem("Ethical approval", "availability", ("ethics",)),
    "18a": ChecklistItem("Funding", "availability", ("funding",)),
    "18b": ChecklistItem("Conflicts of interest", "availability", ("conflicts",)),
    "18c": ChecklistItem("Protocol", "availability", ("protocol",)),
    "18d": ChecklistItem("Registration", "availability", ("registration",)),
    "18e": ChecklistItem("Data sharing", "availability", ("data_availability",)),
    "18f": ChecklistItem("Code sharing", "availability", ("code_availability",)),
    "19": ChecklistItem("Patient and public involvement", "availability", ("patient_involvement",)),
    "20a": ChecklistItem("Flow of participants", "flow", results=(tables.PARTICIPANTS_FLOW,)),
    "20b": ChecklistItem("Characteristics", "characteristics", ("sex_distribution",), (tables.COHORT_TABLE,)),
    "20c": ChecklistItem(
        "Comparison with the development data",
        "transport",
        results=(tables.CASE_MIX_MODELS,),
        only=EVALUATION,
    ),
    "21": ChecklistItem("Persons and events", "follow-up", results=(tables.COHORT_COUNTS,)),
    "22": ChecklistItem("The full model", "availability", ("model_availability",), only=DEVELOPMENT),
    "23a": ChecklistItem("Performance with intervals", "performance", results=_PERFORMANCE),
    "23b": ChecklistItem(
        "Variation between sites", "performance", results=(tables.POOLED_PERFORMANCE,), only=POOLING
    ),
    "24": ChecklistItem("Results of updating", "performance", only=UPDATING),
    "25": ChecklistItem("Interpretation", "interpretation", ("interpretation",)),
    "26": ChecklistItem("Limitations", "interpretation", ("limitations",)),
    "27a": ChecklistItem(
        "Poor or absent inputs in use", "interpretation", ("input_handling",), only=DEVELOPMENT
    ),
    "27b": ChecklistItem(
        "What users must do and know", "interpretation", ("user_requirements",), only=DEVELOPMENT
    ),
    "27c": ChecklistItem("Next steps of research", "interpretation", ("next_steps",)),
}
