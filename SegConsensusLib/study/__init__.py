"""The evaluation of a case, of cohorts and of cardiac function."""
