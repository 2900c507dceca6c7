"""The stated limits. Input past one is refused before any work is done."""

MAX_VARIABLES = 10_000
MAX_SUBSETS = 100_000
MAX_SUBSET_ENTRIES = 2_000_000  # the orders of all subsets, added up
MAX_RESOLUTION = 10_000
MAX_EXPONENT = 8.0
MAX_STORED_CELLS = 2**26  # table entries held by all the fields of one problem
MAX_FILE_BYTES = 256 * 2**20
MAX_EXPORTED_NUMBERS = 5_000_000  # in one source file
MAX_COMPONENT_PAIRS = 2_000_000  # pairs of components that need a cross-covariance
MAX_DEGREE = 40  # of a polynomial in one variable
MAX_LEVELS = 10_000  # of a discrete variable
MAX_CATEGORIES = 200  # levels of a categorical one
MAX_WAVES = 1024  # of a smooth field
MAX_CYCLES = 64  # of a ripple along one axis
MAX_MULTIPLICATIVE_ORDER = 64
MAX_FUNNEL_GROUP = 2000  # variables that a funnel's pairs join together
MAX_SAMPLE_VALUES = 2**28  # points times variables
MAX_RESPONSES = 200
MAX_CORRELATED = 1000  # inputs in one block of a copula
MAX_LINKED = 16  # inputs that a term and the copula link, for exact Shapley effects
MAX_WAVE_PRODUCTS = 2**34  # pairs of plane waves, times the subsets of their linked inputs
