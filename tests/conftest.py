import os
import sys

import matplotlib

matplotlib.use("Agg")
os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
