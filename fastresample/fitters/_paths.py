"""The register of fast paths: an estimator's class name, and its path's module and class.

They are named, not imported, so that a path and its part of scikit-learn load only when used.
"""

PATHS = {
    "LinearRegression": "linear._least_squares.LeastSquares",
    "Ridge": "linear._least_squares.LeastSquares",
    "Lasso": "linear._elastic_net.ElasticNetPath",
    "ElasticNet": "linear._elastic_net.ElasticNetPath",
    "PLSRegression": "linear._partial_least_squares.PartialLeastSquares",
    "RidgeCV": "tuned._ridge.TunedRidge",
    "LassoCV": "tuned._elastic_net.TunedElasticNet",
    "ElasticNetCV": "tuned._elastic_net.TunedElasticNet",
    "LogisticRegression": "logistic._logistic.Logistic",
    "LogisticRegressionCV": "tuned._logistic.TunedLogistic",
    "LinearDiscriminantAnalysis": "class_sums._discriminant.Discriminant",
    "GaussianNB": "class_sums._naive_bayes.NaiveBayes",
    "SVC": "kernel._support_vectors.SupportVectors",
    "SVR": "kernel._support_vectors.SupportVectors",
    "KernelRidge": "kernel._kernel_ridge.KernelRidgePath",
    "DummyClassifier": "class_sums._dummy.Dummy",
    "DummyRegressor": "class_sums._dummy.Dummy",
    "KNeighborsClassifier": "neighbours._neighbours.Neighbours",
    "KNeighborsRegressor": "neighbours._neighbours.Neighbours",
    "DecisionTreeClassifier": "trees._trees.Trees",
    "DecisionTreeRegressor": "trees._trees.Trees",
    "RandomForestClassifier": "trees._trees.Trees",
    "RandomForestRegressor": "trees._trees.Trees",
    "HistGradientBoostingClassifier": "boosting.histograms._histograms.Histograms",
    "HistGradientBoostingRegressor": "boosting.histograms._histograms.Histograms",
    "ExtraTreesClassifier": "trees._trees.Trees",
    "ExtraTreesRegressor": "trees._trees.Trees",
    "GradientBoostingClassifier": "boosting.gradient._gradient_boosting.GradientBoosting",
    "GradientBoostingRegressor": "boosting.gradient._gradient_boosting.GradientBoosting",
}
