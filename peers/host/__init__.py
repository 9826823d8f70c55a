"""The detached process that executes one team's or worker's runs, in the environment of whoever submitted them."""
