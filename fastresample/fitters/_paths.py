"""The register of fast paths: an estimator's class name, and its path's module and class.

They are named, not imported, so that a path and its part of scikit-learn load only when used.
"""

PATHS = {
    "LinearRegression": "_least_squares.LeastSquares",
    "Ridge": "_least_squares.LeastSquares",
    "Lasso": "_elastic_net.ElasticNetPath",
    "ElasticNet": "_elastic_net.ElasticNetPath",
    "LogisticRegression": "_logistic.Logistic",
    "LinearDiscriminantAnalysis": "_discriminant.Discriminant",
    "GaussianNB": "_naive_bayes.NaiveBayes",
    "DummyClassifier": "_dummy.Dummy",
    "DummyRegressor": "_dummy.Dummy",
    "KNeighborsClassifier": "_neighbours.Neighbours",
    "KNeighborsRegressor": "_neighbours.Neighbours",
    "DecisionTreeClassifier": "_trees.Trees",
    "DecisionTreeRegressor": "_trees.Trees",
    "RandomForestClassifier": "_trees.Trees",
    "RandomForestRegressor": "_trees.Trees",
}
